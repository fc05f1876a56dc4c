--[[
  One page of an index, in order of submission. A page of very long prompts ends early.

  args     index (its key), after (a position), limit, max_bytes, states
  returns  { records, each with its `position`; last: the position to go on from, unless this is the end }
]]
--- @include records

local page = redis.call('ZRANGE', args.index, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES')
local records, bytes = {}, 0
for i = 1, #page, 2 do
  if #records == args.limit or bytes > args.max_bytes then return { records = records, last = tonumber(page[i - 1]) } end
  local found = record(page[i])
  records[#records + 1], found.position = found, tonumber(page[i + 1])
  bytes = bytes + #found.spec + #(found.result or '')
end
return { records = records }
