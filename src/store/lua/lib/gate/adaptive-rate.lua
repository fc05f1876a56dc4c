--[[
  Spaces out a model's calls while its real limit is unknown: at the start, after the provider was parked, and after a
  throttle. A ramp doubles the rate four times a second. A steady rate starts just under a measured limit and rises past
  it with growing speed, so that a wrong measurement is soon corrected. Either kind ends when it is too fast to matter.

  These functions take a pool's state, and use these fields of it:
  adaptive_rate  { base: calls a second at the time `since`; steady; next_at: the earliest time for a call; served;
                   cause: the class of the throttle that paused it; opening: whether it is the ramp at the start }
  rate_sample    { since, served }: the calls that were served since a throttle
  recent         a count of served calls that decays with a time constant of 5 seconds
]]
local adaptive_rate = {}

local RAMP_BASE, RAMP_DOUBLING_MS = 10, 250
local STEADY_SHARE, SLOWEST, FASTEST = 0.8, 0.05, 20000
-- A steady rate rises in steps of this many calls. A step also ends with time, so that a rate that is far too low does not
-- last: after half the time that those calls take if the rate was measured, within these bounds.
local STEP_CALLS, MIN_STEP_MS, MAX_STEP_MS = 25, 3000, 30000
-- A sample with fewer calls measures nothing, and a longer one has probably included idle time.
local MIN_SAMPLE_CALLS, MAX_SAMPLE_MS = 10, 60000
-- Timers fire late, so a worker may catch up by this much.
local CATCH_UP_MS = 30
-- This is the longest pause after a throttle that gives no `retry-after`.
adaptive_rate.MAX_PAUSE_MS = 30000

-- A ramp's second call should wait until the first could have been throttled, which takes `round_trip_ms`.
local function ramp_base(round_trip_ms)
  return math.max(1, math.min(RAMP_BASE, 1000 / math.max(1, 1.5 * round_trip_ms)))
end

function adaptive_rate.start_ramp(state, round_trip_ms)
  state.adaptive_rate = { base = ramp_base(round_trip_ms or 0), since = now, next_at = now, served = 0 }
end

local function is_paused(state)
  return state.adaptive_rate ~= nil and state.adaptive_rate.since > now
end

-- Drops what was measured, and the rate too unless it holds a pause.
function adaptive_rate.forget(state)
  state.rate_sample = nil
  if not is_paused(state) then state.adaptive_rate = nil end
end

-- Drops what was measured, and ramps up again after any pause.
function adaptive_rate.restart(state, round_trip_ms)
  adaptive_rate.forget(state)
  if not state.adaptive_rate then adaptive_rate.start_ramp(state, round_trip_ms) end
end

-- Returns the allowed calls a second, or nil if the rate is not limited.
function adaptive_rate.current(state)
  local limiter = state.adaptive_rate
  if not limiter then return nil end
  local elapsed = math.max(0, now - limiter.since)
  local step_ms = state.rate_sample and math.min(STEP_CALLS * 500 / limiter.base, MAX_STEP_MS) or 0
  local steps = math.max(limiter.served / STEP_CALLS, elapsed / math.max(MIN_STEP_MS, step_ms))
  local rate = limiter.base * (limiter.steady and math.exp(0.05 * steps + 0.02 * steps ^ 2) or 2 ^ (elapsed / RAMP_DOUBLING_MS))
  if rate < FASTEST then return rate end
  state.adaptive_rate = nil
end

-- Returns how long a call must wait behind `ahead` others, and how much each similar call adds to that wait.
function adaptive_rate.wait_ms(state, ahead)
  local rate = adaptive_rate.current(state)
  if not rate then return 0, 0 end
  local limiter, interval_ms = state.adaptive_rate, 1000 / rate
  -- A ramp will soon be much faster, so its current rate does not predict how long the queue will take.
  return math.max(limiter.next_at - now, -CATCH_UP_MS) + ahead * interval_ms, limiter.steady and interval_ms or 0
end

-- Returns the time between two calls at the steady rate's base, or 0 if the rate is not steady.
function adaptive_rate.steady_interval_ms(state)
  local limiter = state.adaptive_rate
  return limiter and limiter.steady and 1000 / limiter.base or 0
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
    limiter.next_at = math.max(limiter.next_at, now - CATCH_UP_MS) + weight * 1000 / rate
  end
  adaptive_rate.count_admitted(state, weight)
end

-- Ends the ramp at the start, for when the buckets can do the limiting.
function adaptive_rate.end_opening_ramp(state)
  if state.adaptive_rate and state.adaptive_rate.opening then state.adaptive_rate = nil end
end

-- Between two throttles the provider's bucket went from empty to empty, so the calls that it served in that time measure
-- its limit. Returns the base rate to use now, and whether it is steady.
local function rate_after_throttle(state, class, round_trip_ms)
  if class == 'overloaded' then return RAMP_BASE, false end
  if class == 'ramp' then return state.recent / 5 / 2, true end

  local sample, limiter = state.rate_sample, state.adaptive_rate
  if not sample or now - sample.since > math.max(MAX_SAMPLE_MS, 100 * adaptive_rate.steady_interval_ms(state)) then
    state.rate_sample = { since = now, served = 0 }
    -- If headers give the limits, the buckets do the limiting and the ramp can start higher.
    return next(state.learnt) and 10 * RAMP_BASE or ramp_base(round_trip_ms), false
  end
  if sample.served >= MIN_SAMPLE_CALLS then
    state.rate_sample = { since = now, served = 0 }
    return STEADY_SHARE * sample.served * 1000 / math.max(1, now - sample.since), true
  end
  if not limiter then return ramp_base(round_trip_ms), false end
  -- If nothing was served, the pause was too short, which says nothing about the rate.
  local has_served = limiter.served > 0.25
  if limiter.steady then return limiter.base * (has_served and STEADY_SHARE or 1), true end
  return math.max(1, math.min(limiter.base / (has_served and 2 or 1), ramp_base(round_trip_ms))), false
end

function adaptive_rate.slow_down(state, class, round_trip_ms)
  local before = state.adaptive_rate or { since = now }
  local base, steady = rate_after_throttle(state, class, round_trip_ms)
  local since = math.max(now, before.since)
  state.adaptive_rate = { base = math.max(SLOWEST, base), steady = steady, since = since, next_at = since, served = 0, cause = before.cause }
end

-- Stops all calls until `resume_at`. It never shortens a pause, because each pause is the minimum that the provider asked for.
function adaptive_rate.pause_until(state, resume_at, cause)
  if not state.adaptive_rate or state.adaptive_rate.opening then adaptive_rate.start_ramp(state) end
  local limiter = state.adaptive_rate
  if resume_at > limiter.since then limiter.since, limiter.cause = resume_at, cause end
  limiter.next_at = math.max(limiter.next_at, resume_at)
end
