--[[
  The pace spaces out a model's calls while its true limit is in doubt: at the start, after a park, and after any
  refusal. It is shared, so one refusal slows every worker.

  A ramp doubles four times a second, until the provider objects. Between two refusals the provider's bucket went
  from empty to empty, so what it served in that run is its rate. A steady pace starts just under that rate and creeps
  past it, ever faster, so that a wrong measure is soon forgotten. Either ends when it is too fast to matter.

  pace  { base: calls a second at `since`; steady; next_at: no call before this; cause }
  run   { since, served }: the calls that were not refused since a refusal
]]
local RAMP_BASE, RAMP_DOUBLING_MS = 10, 250
local STEADY_SHARE, SLOWEST, FASTEST = 0.8, 0.05, 20000
-- A run with fewer calls measures nothing, and a longer one has probably been idle.
local MIN_RUN_CALLS, MAX_RUN_MS = 10, 60000
-- Timers fire late. A worker may catch up by this much.
local CATCH_UP_MS = 30
local MAX_PAUSE_MS = 30000

local function start_ramp(state, base)
  state.pace = { base = base or RAMP_BASE, since = now, next_at = now, served = 0 }
end

-- Calls a second, or nil if nothing is holding the pace down.
local function pace_rate(state)
  local pace = state.pace
  if not pace then return nil end
  local elapsed = math.max(0, now - pace.since)
  local steps = math.max(pace.served / 25, elapsed / 3000)
  local rate = pace.base * (pace.steady and math.exp(0.05 * steps + 0.02 * steps ^ 2) or 2 ^ (elapsed / RAMP_DOUBLING_MS))
  if rate < FASTEST then return rate end
  state.pace = nil
end

-- Counts a call, or with a negative weight takes back one that was refused.
local function count_served(state, weight)
  if state.run then state.run.served = state.run.served + weight end
  if state.pace then state.pace.served = math.max(0, state.pace.served + weight) end
  state.recent = math.max(0, (state.recent or 0) * math.exp(((state.recent_at or now) - now) / 5000) + weight)
  state.recent_at = now
end

local function keep_pace(state, weight)
  local rate = pace_rate(state)
  if rate then state.pace.next_at = math.max(state.pace.next_at, now - CATCH_UP_MS) + weight * 1000 / rate end
  count_served(state, weight)
end

-- The pace to go on with after a refusal: its base, and whether it is steady.
local function next_pace(state, class)
  if class == 'overloaded' then return RAMP_BASE, false end
  if class == 'ramp' then return state.recent / 5 / 2, true end

  local run, pace = state.run, state.pace
  if not run or now - run.since > MAX_RUN_MS then
    state.run = { since = now, served = 0 }
    -- Where headers tell the limits, the buckets will do the pacing.
    return next(state.learnt) and 10 * RAMP_BASE or RAMP_BASE, false
  end
  if run.served >= MIN_RUN_CALLS then
    state.run = { since = now, served = 0 }
    return STEADY_SHARE * run.served * 1000 / math.max(1, now - run.since), true
  end
  if pace and pace.steady then return pace.base * STEADY_SHARE, true end
  return math.max(1, (pace and pace.base or RAMP_BASE) / 2), false
end

-- Stops all calls until then. It never shortens a pause, since each one is the least that the provider asked for.
local function pause_until(state, resume_at, cause)
  if not state.pace or state.pace.opening then start_ramp(state) end
  local pace = state.pace
  if resume_at > pace.since then pace.since, pace.cause = resume_at, cause end
  pace.next_at = math.max(pace.next_at, resume_at)
end

-- Calls that were already on their way when the pace was last cut say nothing new, beyond how long to wait.
local function slow_down(state, call, refusal)
  local pause = refusal.retry_after
  if call.serial > (state.cut_at_serial or 0) then
    local before = state.pace or { since = now }
    local base, steady = next_pace(state, refusal.class)
    state.cut_at_serial, state.refusals = state.serial, (state.refusals or 0) + 1
    local since = math.max(now, before.since)
    state.pace = { base = math.max(SLOWEST, base), steady = steady, since = since, next_at = since, served = 0, cause = before.cause }
    local first = refusal.class == 'overloaded' and 200 or 100
    pause = pause or math.min(MAX_PAUSE_MS, math.ceil(first * 1.5 ^ (state.refusals - 1)))
    if refusal.crowded then state.window = math.max(1, math.floor(state.in_flight * 0.75)) end
  end
  if pause then pause_until(state, now + pause, refusal.class) end
end
