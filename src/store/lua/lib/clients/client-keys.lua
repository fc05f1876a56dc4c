--[[
  A client key lets a person's own tool call a model through the gate. Such a call has no job. It has a `client`, which is
  { id, name, price }, and is charged to its key's hash.

  client_keys.VALID scores each key by the time at which it expires. A key that is not there, or is past that time, opens nothing.
]]
--- @include core/hash
--- @include core/keys
--- @include core/metrics
local client_keys = {}

client_keys.VALID = 'sluice:client-keys'

local LABELS, CALL_LOG = 'sluice:counters:clients', 'sluice:client-calls'
-- Users choose the names, and each name adds six series to Prometheus.
local MAX_LABELS = 100
local MAX_LOGGED_CALLS = 50000
-- This is several times the speed of the large models.
local MAX_OUTPUT_TOKENS_PER_MS = 0.5

function client_keys.key_of(id)
  return 'sluice:client-key:' .. id
end

function client_keys.is_valid(id)
  local expires_at = redis.call('ZSCORE', client_keys.VALID, id)
  return expires_at == 'inf' or expires_at and tonumber(expires_at) > now
end

-- Returns a key's account (see gate/accounts.lua). The key may have been deleted since the call began.
client_keys.account = script.memoize(function(id)
  local key = client_keys.key_of(id)
  local fields = hash.read(key, 'name', 'budget_nano_usd')
  return { name = 'key', key = key, limits = fields, is_deleted = not fields.name }
end)

-- Returns the most that a call is taken to have cost when its client disconnected, by unit. People interrupt replies all
-- the time, and charging each for its whole output cap would use up a budget in a few keystrokes.
function client_keys.interrupted_cost(call, usage)
  local tokens, price = usage.tokens or {}, call.client.price or { input = 0, output = 0 }
  local reported = (tokens.input_tokens or 0) + (tokens.cache_write_tokens or 0)
  local unreported = reported + (tokens.cache_read_tokens or 0) == 0 and call.need.input_tokens or 0
  local output = math.min(call.cap, math.ceil((now - call.at) * MAX_OUTPUT_TOKENS_PER_MS))
  return {
    tokens = reported + unreported + output,
    nano_usd = (usage.nano_usd or 0) + math.ceil(unreported * price.input + output * price.output),
  }
end

-- Counts a call under its key's name, for the metrics and for reports. `amounts` are those that its accounts are charged.
function client_keys.record_call(call, amounts, token_types)
  local name = call.client.name
  if redis.call('SCARD', LABELS) < MAX_LABELS then redis.call('SADD', LABELS, name) end
  local label = redis.call('SISMEMBER', LABELS, name) == 1 and name or 'other'
  local entry = { name = name, nano_usd = amounts.nano_usd, unpriced_calls = amounts.unpriced_calls }
  for field, token_type in pairs(token_types) do
    entry[field] = amounts[field]
    metrics.count(amounts[field] or 0, 'client_tokens', label, token_type)
  end
  metrics.count(1, 'client_calls', label)
  metrics.count(amounts.nano_usd or 0, 'client_nano_usd', label)
  script.on_commit('XADD', CALL_LOG, 'MAXLEN', '~', MAX_LOGGED_CALLS, '*', 'call', cjson.encode(entry))
end
