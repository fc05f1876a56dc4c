--[[
  One page of an index, in order of submission. A page of very long prompts ends early, and so does one that
  comes to jobs which have no records yet.

  args     index (its key), after (a position, or 0), newest_first, limit, max_bytes, states, intake (the key of such jobs)
  returns  { records, each with its `position`; last: the position to go on from, unless this is the end }
]]
--- @include records

local frontier = args.intake and decode(redis.call('LINDEX', args.intake, 0), {}).frontier
local range = { '(' .. args.after, frontier and '(' .. frontier or '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES' }
if args.newest_first then
  range[1], range[2], range[#range + 1] = args.after == 0 and '+inf' or range[1], '-inf', 'REV'
end
local page = redis.call('ZRANGE', args.index, unpack(range))
local records, bytes = {}, 0
for i = 1, #page, 2 do
  if #records == args.limit or bytes > args.max_bytes then return { records = records, last = tonumber(page[i - 1]) } end
  local found = record(page[i])
  records[#records + 1], found.position = found, tonumber(page[i + 1])
  bytes = bytes + #found.spec + #(found.result or '')
end
return { records = records, last = frontier and math.max(args.after, frontier - 1) }
