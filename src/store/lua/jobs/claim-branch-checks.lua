--[[
  Takes the batches whose branch check is due. Each is due again after `lease`, in case its process dies.

  args     lease (in milliseconds), limit
  returns  the batches' ids
]]
--- @include scheduling/branch-checks

local ids = redis.call('ZRANGE', branch_checks.DUE, '-inf', now, 'BYSCORE', 'LIMIT', 0, args.limit)
for _, id in ipairs(ids) do
  redis.call('ZADD', branch_checks.DUE, now + args.lease, id)
end
return ids
