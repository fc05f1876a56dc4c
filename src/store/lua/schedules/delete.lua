--[[
  Deletes a schedule. Jobs that were waiting for its next window go on at once.

  args     name
  returns  { found }, concluded
]]
--- @include conclude

local found = redis.call('SREM', key('schedules'), args.name) == 1
redis.call('DEL', key('schedule', args.name), key('schedule', args.name, 'tried'), key('schedule', args.name, 'active'))
for _, waiter in ipairs(redis.call('ZRANGE', key('schedule', args.name, 'waiting'), 0, -1)) do
  look_again(id_in(waiter))
end
return conclude({ found = found })
