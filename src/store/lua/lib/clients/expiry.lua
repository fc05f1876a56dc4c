-- A client key with a `ttl_ms` is valid for that long after it was last renewed.
--- @include clients/client-keys
local expiry = {}

-- An expired key can be renewed for this long, so that `sluice exec` survives a suspend or a Ctrl-Z.
local RENEWABLE_MS = 7 * 24 * 3600 * 1000

-- Makes a key valid from now. Returns false if there is no such key.
function expiry.renew(id)
  local key = client_keys.key_of(id)
  local fields = hash.read(key, 'name', 'ttl_ms')
  if not fields.name then return false end
  redis.call('ZADD', client_keys.VALID, fields.ttl_ms and now + fields.ttl_ms or '+inf', id)
  if fields.ttl_ms then redis.call('PEXPIRE', key, fields.ttl_ms + RENEWABLE_MS) end
  return true
end
