--[[
  Renews a worker's lease, which covers all of its jobs.

  args     worker, lease, attempts = { { id, fence } }
  returns  the attempts that no longer own their job
]]
--- @include jobs/jobs

redis.call('ZADD', keys.WORKERS, now + args.lease, args.worker)
local revoked = {}
for _, attempt in ipairs(args.attempts) do
  if not jobs.read_if_owner(attempt.id, attempt.fence) then revoked[#revoked + 1] = attempt end
end
return revoked
