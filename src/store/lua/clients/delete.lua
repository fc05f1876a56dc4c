--[[
  Deletes a client key. It is one script, so that a renewal cannot come between the two steps and leave the key valid.

  args     id
  returns  false if there is no such key
]]
--- @include clients/client-keys

redis.call('ZREM', client_keys.VALID, args.id)
return redis.call('DEL', client_keys.key_of(args.id)) == 1
