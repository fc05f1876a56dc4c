--[[
  Spaces out a model's calls while its real limit is unknown: at the start, after the provider was parked, and after any
  throttle. All workers share the rate, so one throttle slows them all.

  A ramp doubles the rate four times a second until the provider throttles a call. Between two throttles the provider's
  bucket went from empty to empty, so the calls that it served in that time measure its limit. A steady rate starts just
  under that limit and rises past it with growing speed, so that a wrong measurement is soon corrected. Either kind ends
  when it is too fast to matter.

  These functions take a pool's state, and use these fields of it:
  adaptive_rate    { base: calls a second at the time `since`; steady; next_at: the earliest time for a call; served;
                     cause: the class of the throttle that paused it; opening: whether it is the ramp at the start }
  rate_sample      { since, served }: the calls that were served since a throttle
  recent           a count of served calls that decays with a time constant of 5 seconds
  in_flight_limit  a limit on open calls, set when the provider says that there are too many
]]
local adaptive_rate = {}

local RAMP_BASE, RAMP_DOUBLING_MS = 10, 250
local STEADY_SHARE, SLOWEST, FASTEST = 0.8, 0.05, 20000
-- A sample with fewer calls measures nothing, and a longer one has probably included idle time.
local MIN_SAMPLE_CALLS, MAX_SAMPLE_MS = 10, 60000
-- Timers fire late, so a worker may catch up by this much.
adaptive_rate.CATCH_UP_MS = 30
-- This is the longest pause after a throttle that gives no `retry-after`.
adaptive_rate.MAX_PAUSE_MS = 30000

function adaptive_rate.start_ramp(state)
  state.adaptive_rate = { base = RAMP_BASE, since = now, next_at = now, served = 0 }
end

-- Returns the allowed calls a second, or nil if the rate is not limited.
function adaptive_rate.current(state)
  local limiter = state.adaptive_rate
  if not limiter then return nil end
  local elapsed = math.max(0, now - limiter.since)
  local steps = math.max(limiter.served / 25, elapsed / 3000)
  local rate = limiter.base * (limiter.steady and math.exp(0.05 * steps + 0.02 * steps ^ 2) or 2 ^ (elapsed / RAMP_DOUBLING_MS))
  if rate < FASTEST then return rate end
  state.adaptive_rate = nil
end

-- Counts an admitted call as served. A negative weight takes back a call that was throttled.
function adaptive_rate.count_admitted(state, weight)
  local sample, limiter = state.rate_sample, state.adaptive_rate
  if sample then sample.served = sample.served + weight end
  if limiter then limiter.served = math.max(0, limiter.served + weight) end
  state.recent = math.max(0, (state.recent or 0) * math.exp(((state.recent_at or now) - now) / 5000) + weight)
  state.recent_at = now
end

-- Counts an admitted call, and sets the earliest time for the next.
function adaptive_rate.take(state, weight)
  local rate = adaptive_rate.current(state)
  if rate then
    local limiter = state.adaptive_rate
    limiter.next_at = math.max(limiter.next_at, now - adaptive_rate.CATCH_UP_MS) + weight * 1000 / rate
  end
  adaptive_rate.count_admitted(state, weight)
end

-- Ends the ramp at the start, for when the buckets can do the limiting.
function adaptive_rate.end_opening_ramp(state)
  if state.adaptive_rate and state.adaptive_rate.opening then state.adaptive_rate = nil end
end

-- Returns the base rate to use after a throttle, and whether it is steady.
local function rate_after_throttle(state, class)
  if class == 'overloaded' then return RAMP_BASE, false end
  if class == 'ramp' then return state.recent / 5 / 2, true end

  local sample, limiter = state.rate_sample, state.adaptive_rate
  if not sample or now - sample.since > MAX_SAMPLE_MS then
    state.rate_sample = { since = now, served = 0 }
    -- If headers give the limits, the buckets do the limiting and the ramp can start higher.
    return next(state.learnt) and 10 * RAMP_BASE or RAMP_BASE, false
  end
  if sample.served >= MIN_SAMPLE_CALLS then
    state.rate_sample = { since = now, served = 0 }
    return STEADY_SHARE * sample.served * 1000 / math.max(1, now - sample.since), true
  end
  if limiter and limiter.steady then return limiter.base * STEADY_SHARE, true end
  return math.max(1, (limiter and limiter.base or RAMP_BASE) / 2), false
end

-- Stops all calls until `resume_at`. It never shortens a pause, because each pause is the minimum that the provider asked for.
local function pause_until(state, resume_at, cause)
  if not state.adaptive_rate or state.adaptive_rate.opening then adaptive_rate.start_ramp(state) end
  local limiter = state.adaptive_rate
  if resume_at > limiter.since then limiter.since, limiter.cause = resume_at, cause end
  limiter.next_at = math.max(limiter.next_at, resume_at)
end

-- Lowers the rate after a throttle, which is { class, retry_after, is_concurrency_limit }. A call that was admitted before the last
-- cut says nothing about the new rate, so only its `retry_after` counts.
function adaptive_rate.slow_down(state, call, throttle)
  local pause_ms = throttle.retry_after
  if call.serial > (state.cut_at_serial or 0) then
    local before = state.adaptive_rate or { since = now }
    local base, steady = rate_after_throttle(state, throttle.class)
    state.cut_at_serial, state.refusals = state.serial, (state.refusals or 0) + 1
    local since = math.max(now, before.since)
    state.adaptive_rate = {
      base = math.max(SLOWEST, base), steady = steady, since = since, next_at = since, served = 0, cause = before.cause,
    }
    local first_pause_ms = throttle.class == 'overloaded' and 200 or 100
    pause_ms = pause_ms or math.min(adaptive_rate.MAX_PAUSE_MS, math.ceil(first_pause_ms * 1.5 ^ (state.refusals - 1)))
    if throttle.is_concurrency_limit then state.in_flight_limit = math.max(1, math.floor(state.in_flight * 0.75)) end
  end
  if pause_ms then pause_until(state, now + pause_ms, throttle.class) end
end

-- Records that the provider served a call. That ends a series of throttles, and slowly raises the limit on open calls.
function adaptive_rate.record_success(state, call)
  if call.serial > (state.cut_at_serial or 0) then state.refusals = nil end
  local limit = state.in_flight_limit
  if limit then state.in_flight_limit = limit < 1000 and limit + 1 / limit / 4 or nil end
end
