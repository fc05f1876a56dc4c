--[[
  Takes a receiver's next message, or the events for a new one, and holds other processes off for `lease_ms`.

  args     receiver, types (JSON text, as in subscribe.lua), lease_ms, burst, interval_ms
  returns  { message, failures } if a message has not been delivered, { events } for a new one, or {} if nothing is due
]]
--- @include core/hash
--- @include core/keys

-- This restores the subscription if Redis has lost its data.
redis.call('HSETNX', keys.RECEIVERS, args.receiver, args.types)

local key, queue = keys.receiver(args.receiver), keys.receiver(args.receiver, 'events')
local state = hash.read(key, 'message', 'failures', 'due_at', 'paced_until')
if now < tonumber(state.due_at or 0) then return {} end

local claim = { message = state.message, failures = tonumber(state.failures or 0) }
if not claim.message then
  -- Each message moves `paced_until` on by one interval, so `burst` messages may go at once, and then one an interval.
  local allowed = args.burst - math.ceil(math.max(0, (state.paced_until or 0) - now) / args.interval_ms)
  local waiting = redis.call('XLEN', queue)
  if waiting == 0 or allowed < 1 then return {} end
  -- Events get a message each while the pace allows it. Otherwise they all share one.
  claim.events = redis.call('XRANGE', queue, '-', '+', 'COUNT', waiting <= allowed and 1 or waiting)
end
hash.write(key, { due_at = now + args.lease_ms })
return claim
