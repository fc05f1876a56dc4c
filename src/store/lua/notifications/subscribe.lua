--[[
  Sets the receivers of notifications when the daemon starts, and deletes what is queued for any others.

  args     receivers  by name, the event types that each wants, as the JSON text of { [type] = true }
  returns  true
]]
--- @include core/hash
--- @include core/keys

for name in pairs(hash.read_all(keys.RECEIVERS)) do
  if not args.receivers[name] then
    redis.call('HDEL', keys.RECEIVERS, name)
    redis.call('UNLINK', keys.receiver(name), keys.receiver(name, 'events'))
  end
end
for name, types in pairs(args.receivers) do
  redis.call('HSET', keys.RECEIVERS, name, types)
  -- The restart may have corrected the receiver's URL, so a failed message does not wait out its backoff.
  hash.write(keys.receiver(name), { due_at = false, failures = false })
end
return true
