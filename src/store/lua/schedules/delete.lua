--[[
  Deletes a schedule. Jobs that were waiting for its next window go on at once.

  args     name
  returns  {}, concluded
]]
--- @include conclude
--- @include wake-waiters

redis.call('SREM', key('schedules'), args.name)
redis.call('DEL', key('schedule', args.name), key('schedule', args.name, 'tried'), key('schedule', args.name, 'active'))
wake_waiters(args.name)
return conclude({})
