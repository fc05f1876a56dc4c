--[[
  args     name, or none for all
  returns  { now; schedules: their hashes, with name, active and waiting }
]]
local schedules = {}
for _, name in ipairs(args.name and { args.name } or redis.call('SMEMBERS', key('schedules'))) do
  local schedule = read_all(key('schedule', name))
  schedule.name = name
  schedule.active = redis.call('SCARD', key('schedule', name, 'active'))
  schedule.waiting = redis.call('ZCARD', key('schedule', name, 'waiting'))
  if schedule.spec then schedules[#schedules + 1] = schedule end
end
return { now = now, schedules = schedules }
