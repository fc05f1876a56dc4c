--[[
  The live state of every pool. Models that nobody has called for `forget_after` are dropped on the way.

  args     forget_after
  returns  { provider, model, in_flight, parked, calls_per_second, resume_at, buckets }, for each
]]
--- @include buckets
--- @include pace
--- @include pools

local function describe(pool, provider, model)
  local state, buckets = pool.state, describe_buckets(pool)
  local rate = pace_rate(state)
  return {
    provider = provider,
    model = model,
    in_flight = state.in_flight,
    parked = state.parked,
    buckets = buckets,
    calls_per_second = rate,
    resume_at = rate and state.pace.since > now and state.pace.since or nil,
  }
end

local found, lanes = {}, {}
for provider, own in pairs(limits.providers) do
  found[#found + 1] = describe(load_pool(provider, own), provider)
  for model in pairs(own.models or {}) do
    lanes[provider .. '/' .. model] = true
  end
end
for _, name in ipairs(redis.call('HKEYS', key('pools'))) do
  if name:find('/', 1, true) then lanes[name] = true end
end

for name in pairs(lanes) do
  local provider, model = name:match('^([^/]*)/(.*)$')
  local _, pool = load_pools(provider, model)
  if pool.state.in_flight == 0 and now - (pool.state.used_at or now) > args.forget_after then
    redis.call('HDEL', key('pools'), name)
  else
    found[#found + 1] = describe(pool, provider, model)
  end
end
return found
