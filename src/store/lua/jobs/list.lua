--[[
  Reads one page of an index, in order of submission. A page ends early if its prompts are very long, or if it reaches
  jobs that have no record yet.

  args     index (its key), after (a position, or 0), newest_first, limit, max_bytes,
           batch_id (if the index can include that batch's jobs without records), fields (if only these fields of each job are wanted)
  returns  { records, each with its `position`; last: the position to continue from, unless this is the end }
]]
--- @include jobs/records

local function read(id)
  if not args.fields then return records.job_or_batch(id) end
  local record = hash.read(keys.job(id), unpack(args.fields))
  record.id = id
  return record
end

-- `frontier` is the lowest position that has no record yet. A list that starts from the newest job does not wait for it.
local frontier = args.batch_id and not args.newest_first and json.decode_or(redis.call('LINDEX', keys.submission(args.batch_id), 0), {}).frontier
local range = { '(' .. args.after, frontier and '(' .. frontier or '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES' }
if args.newest_first then
  range[1], range[2], range[#range + 1] = args.after == 0 and '+inf' or range[1], '-inf', 'REV'
end
local page = redis.call('ZRANGE', args.index, unpack(range))
local found, bytes = {}, 0
for i = 1, #page, 2 do
  if #found == args.limit or bytes > args.max_bytes then return { records = found, last = tonumber(page[i - 1]) } end
  local record = read(page[i])
  found[#found + 1], record.position = record, tonumber(page[i + 1])
  bytes = bytes + #record.spec + #(record.instructions or '') + #(record.result or '') + #(record.errors or '')
end
return { records = found, last = frontier and math.max(args.after, frontier - 1) or nil }
