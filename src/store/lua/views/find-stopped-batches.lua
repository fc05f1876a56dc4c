--[[
  Reads the newest of the stopped batches. An earlier release neither indexed nor counted them, so the first calls
  each do that for one page of the stored batches instead.

  args     limit, page_size
  returns  { ids, total }, or false if the index is not complete yet
]]
--- @include core/keys
--- @include scheduling/batch-gauges
--- @include scheduling/stopped-batches

local cursor_key = keys.of('batches', 'indexed')
local cursor = redis.call('GET', cursor_key) or '0'
if cursor ~= 'all' then
  local page = redis.call('ZRANGE', keys.of('batches'), '(' .. cursor, '+inf', 'BYSCORE', 'LIMIT', 0, args.page_size, 'WITHSCORES')
  for i = 1, #page, 2 do
    stopped_batches.update(page[i])
    batch_gauges.update(page[i])
  end
  redis.call('SET', cursor_key, page[#page] or 'all')
  return false
end
return {
  ids = redis.call('ZRANGE', stopped_batches.KEY, 0, args.limit - 1, 'REV'),
  total = redis.call('ZCARD', stopped_batches.KEY),
}
