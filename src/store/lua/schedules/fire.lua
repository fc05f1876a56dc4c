--[[
  Moves a schedule on from the time that was due. Only the first of several processes to ask does so.

  args     name, version and due_at (its next_at), both as read; next_at;
           and either run = { at, closes_at } or missed_at
  returns  { fired }, concluded
]]
--- @include conclude
--- @include wake-waiters

local schedule_key = key('schedule', args.name)
local schedule = read(schedule_key, 'version', 'next_at', 'action')
if tonumber(schedule.version) ~= args.version or tonumber(schedule.next_at) ~= args.due_at then
  return conclude({ fired = false })
end
write(schedule_key, { next_at = args.next_at, missed_at = args.missed_at })

if args.run then
  write(schedule_key, {
    ran_at = args.run.at,
    closes_at = args.run.closes_at or false,
    -- What the run has yet to do. Any process may do it, so it is done even if this one dies.
    owes = schedule.action,
    last_letter = not args.run.closes_at and (redis.call('GET', key('seq')) or 0),
    batch_id = false,
    error = false,
    retried = 0,
    resumed = wake_waiters(args.name),
    succeeded = 0,
    dead = 0,
  })
  redis.call('DEL', key('schedule', args.name, 'tried'))
  emit('schedule.fired', nil, nil, cjson.encode({ schedule = args.name }))
end
return conclude({ fired = true })
