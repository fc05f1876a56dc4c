--[[
  Finds the workers whose lease has expired. No worker can renew its lease while Redis is down. So after a gap in these
  checks, workers get a grace period to reconnect and save the replies that they hold.

  args     grace (both the longest gap that is ignored and the grace period, in milliseconds)
  returns  the workers' ids
]]
--- @include core/keys

local watched_since_key = keys.of('workers', 'watched_since')
local watched_since = tonumber(redis.call('GET', watched_since_key) or now)
redis.call('SET', watched_since_key, watched_since, 'PX', args.grace)
if now - watched_since < args.grace then return {} end
return redis.call('ZRANGE', keys.WORKERS, '-inf', now, 'BYSCORE')
