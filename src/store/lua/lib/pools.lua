--[[
  A pool is all that the gate knows about one provider, or about one of its models. Every call draws on both. What
  is learnt belongs to the model's pool, because that is how providers count. A pool is stored as one JSON value:

  in_flight   calls that are open
  configured  by dimension, the state of the bucket for a configured limit
  learnt      by dimension, a bucket that follows the provider's headers
  taken       by dimension, all that was ever reserved; `serial` counts the calls
  line        by job, the call at the head of each worker's queue
  pace, run   see pace.lua
  parked      a provider's only: { on, detail, since, probe_at, probe, failed_probes, credential }; `resumed_at` ended the last
]]
local limits = decode(redis.call('HGET', key('limits'), 'in_force'), { providers = {} })

local load_pool = remembering(function(name, configured)
  local state = decode(redis.call('HGET', key('pools'), name))
    or { in_flight = 0, serial = 0, configured = {}, learnt = {}, taken = {}, line = {} }
  local pool = { name = name, limits = configured or {}, state = state }
  pool.save = function() redis.call('HSET', key('pools'), name, cjson.encode(state)) end
  return pool
end)

-- The provider's pool and the model's.
local function load_pools(provider, model)
  local own = limits.providers[provider] or {}
  local of_model = own.models and own.models[model] or {}
  of_model.burst_seconds = of_model.burst_seconds or own.burst_seconds
  return load_pool(provider, own), load_pool(provider .. '/' .. model, of_model)
end

local function save_pools(...)
  for _, pool in ipairs({ ... }) do
    pool.state.used_at = now
    defer(pool, pool.save)
  end
end
