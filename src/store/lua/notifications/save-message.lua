--[[
  Replaces a receiver's oldest events with the message that tells of them, so that every retry sends the same message.

  args     receiver, id, message (JSON text), count, last_event (a stream id), interval_ms
  returns  false if another process has already made a message of these events
]]
--- @include core/hash
--- @include core/keys

local key, queue = keys.receiver(args.receiver), keys.receiver(args.receiver, 'events')
local state = hash.read(key, 'message_id', 'paced_until')
if state.message_id or redis.call('XDEL', queue, args.last_event) == 0 then return false end
redis.call('XTRIM', queue, 'MINID', args.last_event)
hash.write(key, {
  message_id = args.id, message = args.message, message_events = args.count,
  paced_until = math.max(now, tonumber(state.paced_until or 0)) + args.interval_ms,
})
return true
