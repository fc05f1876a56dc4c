--[[
  Reads one schedule, or all of them.

  args     name (optional)
  returns  { now; schedules: their hashes, each with its name and its numbers of active and waiting jobs }
]]
--- @include scheduling/windows

local schedules = {}
for _, name in ipairs(args.name and { args.name } or redis.call('SMEMBERS', keys.of('schedules'))) do
  local schedule = hash.read_all(keys.schedule(name))
  schedule.name = name
  schedule.active = redis.call('SCARD', keys.schedule(name, 'active'))
  schedule.waiting = windows.count_waiters(name)
  if schedule.spec then schedules[#schedules + 1] = schedule end
end
return { now = now, schedules = schedules }
