--[[
  Keeps a model's calls under a limit that nobody has stated, by learning its kind from when throttles start and stop.
  All workers share what is learnt, so one throttle slows them all.

  A cap on calls at once throttles at one number of open calls      in-flight-limit.lua
  A window throttles every call for a long time, between bursts     rate-window.lua
  A bucket serves a trickle between its throttles                   adaptive-rate.lua

  These functions take a pool's state, and use these fields of it:
  cut_at_serial  the last call that was admitted before the latest reaction to a throttle
  refusals       the throttles since a call was served

  test/gate/virtual-storm.lua runs this code against each kind of limit in virtual time.
]]
--- @include gate/adaptive-rate
--- @include gate/in-flight-limit
--- @include gate/rate-window
local throttling = {}

-- Nobody can predict when an open call will end, so a call that waits for that asks again this often.
throttling.POLL_MS = 20

local function tokens_in(amounts)
  return amounts.input_tokens + amounts.output_tokens
end

-- A call that was admitted before the last reaction says nothing about whether that was enough.
local function is_current(state, call)
  return call.serial > (state.cut_at_serial or 0)
end

-- Returns how long a call must wait behind `ahead` others, and how much each similar call adds to that wait.
function throttling.wait_ms(state, ahead)
  local wait_ms, step_ms = adaptive_rate.wait_ms(state, ahead)
  local is_capped = state.in_flight + ahead >= (in_flight_limit.current(state) or math.huge)
  return is_capped and math.max(wait_ms, throttling.POLL_MS) or wait_ms, step_ms
end

function throttling.record_admission(state, call)
  adaptive_rate.take(state, call.weight)
  in_flight_limit.record_admission(state)
  local next_burst_at = rate_window.record_admission(state, call, tokens_in(call.need))
  if next_burst_at then
    adaptive_rate.start_ramp(state)
    adaptive_rate.pause_until(state, next_burst_at, 'rate')
  end
end

-- `counted` is what the call took from the limits, if that is known.
function throttling.record_success(state, call, counted)
  if is_current(state, call) then state.refusals = nil end
  in_flight_limit.record_success(state, call)
  if counted then rate_window.count(state, call, 0, tokens_in(counted) - tokens_in(call.need)) end
  rate_window.measure(state)
end

-- Slows the model's calls, and returns how long they should all pause.
local function slow_down(state, call, throttle)
  local class, round_trip_ms = throttle.class, now - call.at
  if class ~= 'rate' then
    adaptive_rate.slow_down(state, class, round_trip_ms)
    local backoff_ms = math.ceil((class == 'overloaded' and 200 or 100) * 1.5 ^ (state.refusals - 1))
    return throttle.retry_after or math.min(backoff_ms, adaptive_rate.MAX_PAUSE_MS)
  end
  local pause_ms = rate_window.record_throttle(state, throttle.retry_after, adaptive_rate.steady_interval_ms(state))
  if state.rate_window then
    adaptive_rate.restart(state, round_trip_ms)
  else
    adaptive_rate.slow_down(state, class, round_trip_ms)
  end
  return pause_ms
end

-- `throttle` is { class, retry_after, is_concurrency_limit }.
function throttling.record_throttle(state, call, throttle)
  adaptive_rate.count_admitted(state, -call.weight)
  rate_window.count(state, call, -1, -tokens_in(call.need))
  local is_new, may_be_cap = is_current(state, call), throttle.class ~= 'ramp'
  if is_new then state.cut_at_serial, state.refusals = state.serial, (state.refusals or 0) + 1 end
  if may_be_cap and is_new then in_flight_limit.record_throttle(state, throttle.is_concurrency_limit) end
  if may_be_cap and not is_new then in_flight_limit.record_late_throttle(state) end

  -- Under a cap, a call may go as soon as another ends.
  if may_be_cap and in_flight_limit.is_sure(state) then
    adaptive_rate.forget(state)
    return rate_window.forget(state)
  end
  local pause_ms = is_new and slow_down(state, call, throttle) or throttle.retry_after
  if pause_ms then adaptive_rate.pause_until(state, now + pause_ms, throttle.class) end
end
