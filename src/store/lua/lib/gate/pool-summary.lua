-- Describes a pool, as `PoolState` in src/store/gate/calls.ts.
--- @include gate/adaptive-rate
--- @include gate/in-flight-limit
--- @include gate/token-buckets
local pool_summary = {}

function pool_summary.describe(pool, provider, model)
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
    -- One short outage also looks like a window, so a window counts as learnt only once a second burst has shown its unit.
    window = state.rate_window and state.rate_window.unit and state.rate_window,
    resume_at = rate and state.adaptive_rate.since > now and state.adaptive_rate.since or nil,
  }
end
