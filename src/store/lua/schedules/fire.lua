--[[
  Advances a schedule past the time that was due. If several processes try, only the first succeeds.

  args     name, version and due_at (its next_at), both as they were read; next_at;
           and either run = { at, closes_at } or missed_at
  returns  { fired } and the queue changes
]]
--- @include jobs/follow-up

local key = keys.schedule(args.name)
local schedule = hash.read(key, 'version', 'next_at', 'action')
if tonumber(schedule.version) ~= args.version or tonumber(schedule.next_at) ~= args.due_at then
  return follow_up.flush({ fired = false })
end
hash.write(key, { next_at = args.next_at, missed_at = args.missed_at })

if args.run then
  hash.write(key, {
    ran_at = args.run.at,
    closes_at = args.run.closes_at or false,
    -- `owes` is the run's pending action. Any process may carry it out, so it happens even if this one dies.
    owes = schedule.action,
    -- A run without a window retries only the jobs that are dead now. `last_letter` is the position of the last one.
    last_letter = not args.run.closes_at and (redis.call('GET', keys.SEQUENCE) or 0),
    batch_id = false,
    error = false,
    retried = 0,
    -- A retried job is active until it ends, even if it never had to wait for this window. A batch's jobs never are.
    resumed = math.max(windows.count_waiters(args.name), redis.call('SCARD', keys.schedule(args.name, 'active'))),
    succeeded = 0,
    dead = 0,
  })
  windows.wake_waiters(args.name)
  redis.call('DEL', keys.schedule(args.name, 'tried'))
  events.emit('schedule.fired', nil, nil, cjson.encode({ schedule = args.name }))
end
return follow_up.flush({ fired = true })
