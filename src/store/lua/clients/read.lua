--[[
  Reads the given client keys, or all of them. It leaves out those that are not valid.

  args     ids (optional)
  returns  their hashes, each with its id, and with expires_at if it has a lifetime
]]
--- @include clients/client-keys

local found = {}
for _, id in ipairs(args.ids or redis.call('ZRANGE', client_keys.VALID, now, '+inf', 'BYSCORE')) do
  if client_keys.is_valid(id) then
    local record = hash.read_all(client_keys.key_of(id))
    record.id, record.expires_at = id, record.ttl_ms and redis.call('ZSCORE', client_keys.VALID, id)
    found[#found + 1] = record
  end
end
return found
