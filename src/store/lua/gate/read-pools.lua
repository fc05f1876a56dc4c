--[[
  Reads the current state of every pool. It also deletes the pools of models that have not been called for a long time.

  args     forget_after (that time, in milliseconds)
  returns  for each pool, { provider, model, in_flight, parked, calls_per_second, resume_at, in_flight_limit, window,
           buckets }
]]
--- @include gate/adaptive-rate
--- @include gate/in-flight-limit
--- @include gate/pools
--- @include gate/token-buckets

local function describe(pool, provider, model)
  local state, buckets = pool.state, token_buckets.describe(pool)
  local rate = adaptive_rate.current(state)
  return {
    provider = provider,
    model = model,
    in_flight = state.in_flight,
    parked = state.parked,
    buckets = buckets,
    calls_per_second = rate,
    in_flight_limit = in_flight_limit.is_sure(state) and in_flight_limit.current(state) or nil,
    window = state.rate_window,
    resume_at = rate and state.adaptive_rate.since > now and state.adaptive_rate.since or nil,
  }
end

local found, route_keys = {}, {}
for provider, limits in pairs(pools.limits.providers) do
  found[#found + 1] = describe(pools.load(provider, limits), provider)
  for model in pairs(limits.models or {}) do
    route_keys[provider .. '/' .. model] = true
  end
end
for _, name in ipairs(redis.call('HKEYS', keys.POOLS)) do
  if name:find('/', 1, true) then route_keys[name] = true end
end

for name in pairs(route_keys) do
  local provider, model = name:match('^([^/]*)/(.*)$')
  local _, pool = pools.load_route(provider, model)
  if pool.state.in_flight == 0 and now - (pool.state.used_at or now) > args.forget_after then
    redis.call('HDEL', keys.POOLS, name)
  else
    found[#found + 1] = describe(pool, provider, model)
  end
end
return found
