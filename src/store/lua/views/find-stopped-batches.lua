--[[
  Searches one page of the batches, newest first, for those that are paused, incomplete or held up, or whose publication
  has failed.

  args     before (a position, if this is not the first page), limit
  returns  { ids; last: the position to continue from, unless this is the end }
]]
--- @include core/hash
--- @include core/keys

local function has_stopped(id)
  local batch = hash.read(keys.batch(id), 'state', 'paused', 'publication_state', 'branch_wait', 'branch_check_for', 'changes')
  if batch.state == 'incomplete' or batch.publication_state == 'failed' then return true end
  return batch.state == 'running' and (batch.paused or batch.branch_wait and batch.branch_check_for == batch.changes)
end

local from = args.before and '(' .. args.before or '+inf'
local page = redis.call('ZRANGE', keys.of('batches'), from, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, args.limit, 'WITHSCORES')
local ids = {}
for i = 1, #page, 2 do
  if has_stopped(page[i]) then ids[#ids + 1] = page[i] end
end
return { ids = ids, last = #page == 2 * args.limit and tonumber(page[#page]) or nil }
