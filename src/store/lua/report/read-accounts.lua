--[[
  What some jobs have spent, in time and tokens, without their prompts, results or error messages.

  args     fields (the counters to read), and either id or { batch_id, after (a position), limit, max_bytes }
  returns  { families: for each job, a list of it and then its descendants; now;
             last: the position to go on from, unless this is the end }
]]
local jobs, bytes = 0, 0

-- JSON can hold half of a surrogate pair, and cjson refuses it.
local function decode_spec(json)
  return cjson.decode(json:find('\\ud', 1, true) and json:gsub('\\ud%x%x%x', '\\ufffd') or json)
end

local function gather(id, family)
  local job = read(key('job', id), 'spec', 'errors', 'commits', 'root_id', 'state', 'waiting_on', 'wake_at',
    'moved_at', 'started_at', 'ended_at', unpack(args.fields))
  if not job.state then return family end
  jobs, bytes = jobs + 1, bytes + #job.spec + #(job.errors or '')

  local spec, reasons = decode_spec(job.spec), {}
  for i, error in ipairs(decode(job.errors, {})) do
    reasons[i] = error.reason
  end
  job.id, job.key, job.agent, job.landings = id, spec.key, spec.agent, #decode(job.commits, {})
  job.reasons, job.spec, job.errors, job.commits = reasons[1] and table.concat(reasons, ' '), nil, nil, nil
  family[#family + 1] = job

  for _, child in ipairs(job.root_id and redis.call('ZRANGE', key('index', id, 'all'), 0, -1) or {}) do
    gather(child, family)
  end
  return family
end

if args.id then return { families = { gather(args.id, {}) }, now = now } end

local page = redis.call('ZRANGE', key('index', args.batch_id, 'all'), '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES')
local families = {}
for i = 1, #page, 2 do
  if jobs >= args.limit or bytes > args.max_bytes then return { families = families, now = now, last = tonumber(page[i - 1]) } end
  families[#families + 1] = gather(page[i], {})
end
return { families = families, now = now }
