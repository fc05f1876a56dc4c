--[[
  Deletes a schedule. Jobs that were waiting for its next window continue at once.

  args     name
  returns  the queue changes
]]
--- @include jobs/follow-up

redis.call('SREM', keys.of('schedules'), args.name)
redis.call('DEL', keys.schedule(args.name), keys.schedule(args.name, 'tried'), keys.schedule(args.name, 'active'))
windows.wake_waiters(args.name)
return follow_up.flush({})
