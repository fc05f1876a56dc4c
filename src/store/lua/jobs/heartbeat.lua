--[[
  Renews a worker's lease on all of its jobs.

  args     worker, lease, attempts = { { id, fence } }
  returns  those of the attempts that no longer own their job
]]
--- @include owner

redis.call('ZADD', key('workers'), now + args.lease, args.worker)
local revoked = {}
for _, attempt in ipairs(args.attempts) do
  if not owned(attempt.id, attempt.fence) then revoked[#revoked + 1] = attempt end
end
return revoked
