--[[
  Nobody can renew a lease while Redis is away. So after a gap in these checks, workers get a moment to reconnect and
  save the replies that they hold before any is given up for dead.

  args     grace (both the longest gap and that moment)
  returns  the workers whose lease has run out
]]
local watched_since = tonumber(redis.call('GET', key('workers', 'watched_since')) or now)
redis.call('SET', key('workers', 'watched_since'), watched_since, 'PX', args.grace)
if now - watched_since < args.grace then return {} end
return redis.call('ZRANGE', key('workers'), '-inf', now, 'BYSCORE')
