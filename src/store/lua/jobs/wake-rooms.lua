--[[
  Lets the next tranche out of each room whose time has come. See lib/rooms.lua.

  args     interval (between tranches), max_tranche
  returns  {}, concluded
]]
--- @include conclude

for _, room in ipairs(redis.call('ZRANGE', key('rooms'), '-inf', now, 'BYSCORE', 'LIMIT', 0, 8)) do
  local tranche = tonumber(redis.call('HGET', key('rooms', 'tranche'), room) or 1)
  for _, member in ipairs(redis.call('ZRANGE', key('room', room), 0, tranche - 1)) do
    enqueue(load_job(id_in(member)), {})
  end
  if redis.call('EXISTS', key('room', room)) == 1 then
    redis.call('ZADD', key('rooms'), now + args.interval, room)
    redis.call('HSET', key('rooms', 'tranche'), room, math.min(2 * tranche, args.max_tranche))
  else
    redis.call('ZREM', key('rooms'), room)
    redis.call('HDEL', key('rooms', 'tranche'), room)
  end
end
return conclude({})
