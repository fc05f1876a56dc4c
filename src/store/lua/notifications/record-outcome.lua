--[[
  Records how a request to a receiver ended.

  args     receiver, id (the message's), outcome ('delivered', 'failed' or 'dropped'), error, retry_ms
  returns  false if another process has already finished that message
]]
--- @include core/hash
--- @include core/keys

local key = keys.receiver(args.receiver)
local state = hash.read(key, 'message_id', 'failing_since')
if state.message_id ~= args.id then return false end

redis.call('HINCRBY', key, args.outcome, 1)
hash.write(key, { error = args.error or false, failing_since = args.error and (state.failing_since or now) or false })
if args.outcome == 'failed' then
  redis.call('HINCRBY', key, 'failures', 1)
  hash.write(key, { due_at = now + args.retry_ms })
else
  hash.write(key, { message_id = false, message = false, message_events = false, failures = false, due_at = false })
end
if args.outcome == 'delivered' then hash.write(key, { delivered_at = now }) end
return true
