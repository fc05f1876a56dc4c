--[[
  A pool is everything that the gate knows about one provider, or about one of its models. Every call draws on both.
  Learnt limits belong to the model's pool, because providers count by model. A pool's state is one JSON value:

  in_flight        the number of open calls
  configured       by dimension, the bucket for a configured limit
  learnt           by dimension, a bucket that follows the provider's headers
  serial, taken    the number of calls ever admitted, and by dimension all that they reserved
  admission_queue  by job, the first waiting call of each worker (see gate/admission-queue.lua)
  adaptive_rate, rate_sample, concurrency, burst, rate_window   see gate/throttling.lua
  busy_since       see gate/prompt-cache.lua
  cap_is_free      whether the provider is known not to count a call's output cap against its token limit
  parked           for a provider: { on, detail, since, probe_at, probe, failed_probes, credential }
  quota            for a provider: see gate/quotas.lua
  resumed_at       for a provider: when it was last resumed after being parked
]]
--- @include core/json
--- @include core/keys
--- @include core/script
local pools = {}

-- These fields are stored under other names, which are part of the storage format and so cannot change.
local STORED = { adaptive_rate = 'pace', admission_queue = 'line', rate_sample = 'run' }

-- These are the limits in force for the whole fleet.
pools.limits = json.decode_or(redis.call('HGET', keys.LIMITS, 'in_force'), { providers = {} })

-- Returns the pool { name, limits, state }. `limits` are its configured limits.
pools.load = script.memoize(function(name, limits)
  local state = json.decode_or(redis.call('HGET', keys.POOLS, name))
    or { in_flight = 0, serial = 0, configured = {}, learnt = {}, taken = {}, [STORED.admission_queue] = {} }
  for field, stored_name in pairs(STORED) do
    state[field], state[stored_name] = state[stored_name], nil
  end
  return { name = name, limits = limits or {}, state = state }
end)

-- Returns the provider's pool and the model's pool.
function pools.load_route(provider, model)
  local provider_limits = pools.limits.providers[provider] or {}
  local model_limits = provider_limits.models and provider_limits.models[model] or {}
  model_limits.burst_seconds = model_limits.burst_seconds or provider_limits.burst_seconds
  return pools.load(provider, provider_limits), pools.load(provider .. '/' .. model, model_limits)
end

-- This is the last use of the pool's state, so it can take its stored names again.
local function write(pool)
  local state = pool.state
  for field, stored_name in pairs(STORED) do
    state[stored_name], state[field] = state[field], nil
  end
  script.on_commit('HSET', keys.POOLS, pool.name, cjson.encode(state))
end

-- Has a pool written once, when the script ends.
function pools.save(pool)
  pool.state.used_at = now
  script.defer(pool, write)
end
