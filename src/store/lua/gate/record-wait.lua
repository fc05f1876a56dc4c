--[[
  Records what a running job is waiting for at the gate. admit.lua clears it.

  args     id, fence, on
  returns  whether the attempt owns the job
]]
--- @include jobs/jobs
--- @include jobs/state-history

local job = jobs.read_if_owner(args.id, args.fence, 'waiting_on', 'state_history')
if not job then return false end
if job.waiting_on then redis.call('ZREM', keys.waiting(job.waiting_on), args.id) end
jobs.write(args.id, { waiting_on = args.on, state_history = state_history.append(job.state_history, args.on) })
redis.call('ZADD', keys.waiting(args.on), '+inf', args.id)
return true
