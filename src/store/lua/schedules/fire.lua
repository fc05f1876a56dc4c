--[[
  Moves a schedule on from the time that was due. Only the first of several processes to ask does so.

  args     name, due_at (its next_at, as read), next_at,
           and one of run = { at, closes_at, batch_id, error } and missed_at, or neither if it does not count
  returns  { fired }, concluded
]]
--- @include conclude

local schedule = key('schedule', args.name)
if tonumber(redis.call('HGET', schedule, 'next_at')) ~= args.due_at then return conclude({ fired = false }) end
write(schedule, { next_at = args.next_at, missed_at = args.missed_at })

local run = args.run
if run then
  write(schedule, {
    ran_at = run.at,
    fired_at = now,
    closes_at = run.closes_at or false,
    batch_id = run.batch_id or false,
    error = run.error or false,
    retried = 0,
    resumed = redis.call('ZCARD', key('schedule', args.name, 'waiting')),
    succeeded = 0,
    dead = 0,
  })
  redis.call('DEL', key('schedule', args.name, 'tried'))
  for _, waiter in ipairs(redis.call('ZRANGE', key('schedule', args.name, 'waiting'), 0, -1)) do
    look_again(id_in(waiter))
  end
  emit('schedule.fired', nil, run.batch_id, cjson.encode({ schedule = args.name }))
end
return conclude({ fired = true })
