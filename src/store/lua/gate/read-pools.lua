--[[
  Reads the current state of every pool. It also deletes the pools of models that have not been called for a long time.

  args     forget_after (that time, in milliseconds)
  returns  for each pool, { provider, model, in_flight, parked, calls_per_second, resume_at, in_flight_limit, window,
           buckets }
]]
--- @include gate/pool-summary
--- @include gate/pools

local found, route_keys = {}, {}
for provider, limits in pairs(pools.limits.providers) do
  found[#found + 1] = pool_summary.describe(pools.load(provider, limits), provider)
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
    found[#found + 1] = pool_summary.describe(pool, provider, model)
  end
end
return found
