--[[
  Stores a new client key.

  args     id, fields (of its hash), max_keys
  returns  false if there are already `max_keys` valid keys
]]
--- @include clients/expiry

redis.call('ZREMRANGEBYSCORE', client_keys.VALID, '-inf', now)
if redis.call('ZCARD', client_keys.VALID) >= args.max_keys then return false end
args.fields.created_at = now
hash.write(client_keys.key_of(args.id), args.fields)
return expiry.renew(args.id)
