--[[
  Reads the time and tokens that jobs have used, without their prompts, results or error messages.

  args     fields (the counters to read), and either id or { batch_id, after (a position), limit, max_bytes }
  returns  { trees: for each job, a list of the job and then its descendants; now;
             last: the position to continue from, unless this is the end }
]]
--- @include core/json
--- @include jobs/jobs
--- @include scheduling/pauses

local job_count, bytes = 0, 0
local fields = { unpack(pauses.JOB_FIELDS) }
for _, name in ipairs(args.fields) do
  fields[#fields + 1] = name
end

local function read_tree(id, tree)
  local job = jobs.read(id, 'spec', 'errors', 'commits', 'root_id', 'ended_at', unpack(fields))
  if not job.state then return tree end
  job_count, bytes = job_count + 1, bytes + #job.spec + #(job.errors or '') + #(job.state_history or '')

  local spec, reasons = jobs.decode_spec(job.spec), {}
  for i, failure in ipairs(json.decode_or(job.errors, {})) do
    reasons[i] = failure.reason
  end
  job.id, job.key, job.agent, job.landings = id, spec.key, spec.agent, #json.decode_or(job.commits, {})
  job.reasons, job.spec, job.errors, job.commits = reasons[1] and table.concat(reasons, ' '), nil, nil, nil
  job.paused_in_wait_ms = select(2, pauses.of(job))
  tree[#tree + 1] = job

  for _, child in ipairs(job.root_id and redis.call('ZRANGE', keys.index(id, 'all'), 0, -1) or {}) do
    read_tree(child, tree)
  end
  return tree
end

if args.id then return { trees = { read_tree(args.id, {}) }, now = now } end

local index = keys.index(args.batch_id, 'all')
local page = redis.call('ZRANGE', index, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES')
local trees = {}
for i = 1, #page, 2 do
  if job_count >= args.limit or bytes > args.max_bytes then return { trees = trees, now = now, last = tonumber(page[i - 1]) } end
  trees[#trees + 1] = read_tree(page[i], {})
end
return { trees = trees, now = now }
