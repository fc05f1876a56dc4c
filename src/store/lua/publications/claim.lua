--[[
  Takes a lease on the publication that has been due for longest. It is due when it has been requested, when its last
  lease has expired, or when its pull requests are to be read again.

  args     lease
  returns  { claim = { id, fence, and the batch's publication_* fields } }, or {} if none is due
]]
--- @include core/hash
--- @include core/keys

local due = keys.of('publications')
local id = redis.call('ZRANGE', due, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1]
if not id then return {} end

local claim = hash.read(keys.batch(id), 'publication_request', 'publication_state', 'publication_progress')
if not claim.publication_request then
  -- The batch has expired.
  redis.call('ZREM', due, id)
  return {}
end
claim.id, claim.fence = id, redis.call('HINCRBY', keys.batch(id), 'publication_fence', 1)
redis.call('ZADD', due, now + args.lease, id)
return { claim = claim }
