--[[
  Shows what a running job is waiting on at the gate. admit.lua clears it.

  args     id, fence, on
  returns  whether the attempt owns the job
]]
--- @include owner
--- @include trail

local job = owned(args.id, args.fence, 'waiting_on', 'trail')
if not job then return false end
if job.waiting_on then redis.call('ZREM', key('waiting', job.waiting_on), args.id) end
write(key('job', args.id), { waiting_on = args.on, trail = trail_with(job.trail, args.on) })
redis.call('ZADD', key('waiting', args.on), '+inf', args.id)
return true
