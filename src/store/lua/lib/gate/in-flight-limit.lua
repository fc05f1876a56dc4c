--[[
  Learns a cap on calls at once. Such a cap throttles a call as soon as the open calls reach a new peak, always at the same
  number, and serves the calls that replace those that end. The limit is that number. From time to time it rises, to
  test whether the cap has.

  These functions take a pool's state, and use its field `concurrency`:
  limit          the number of other calls that were open at the last throttle
  evidence       the throttles that fitted a cap, less those that did not. The limit applies while this is positive
  is_confirmed   whether a throttle has fitted the cap while nothing else slowed the calls
  corrections    how many throttles since have only corrected the limit
  patience       how long the limit holds before a test. It doubles with each test that fails
  since, serial  the time of the last throttle, and the last call that was admitted before it
  served         how many later calls have been served
  peak, at_peak  the most calls that have been open since, and how often that many were
]]
local in_flight_limit = {}

local MIN_EVIDENCE, SURE_EVIDENCE, MAX_EVIDENCE = -1, 2, 5
-- A bucket looks like a cap if all calls take equally long, and each trial of that cap costs several throttles. So a cap
-- that has failed its trial needs this much evidence made up before the next.
local REFUTED_EVIDENCE = -8
-- A throttle that follows fewer served calls is no evidence for a cap.
local MIN_SERVED = 3
-- The provider ends a call before the gate hears of it, so a few calls get through at the peak, and a limit can be a
-- little too high.
local MAX_AT_PEAK, MAX_CORRECTIONS = 5, 2
local MIN_PATIENCE, STATED_PATIENCE, MAX_PATIENCE = 2, 8, 32
-- A test is due after this many calls times the patience, or after this long times its square.
local TEST_CALLS, TEST_MS = 2, 250
local HIGHEST = 1000

-- Returns the most calls that may be open, or nil.
function in_flight_limit.current(state)
  local cap = state.concurrency
  if not cap or cap.evidence <= 0 then return nil end
  local progress = math.max(cap.served / (TEST_CALLS * cap.patience), (now - cap.since) / (TEST_MS * cap.patience ^ 2))
  local limit = cap.limit + math.floor(16 ^ (progress - 1))
  if limit < HIGHEST then return limit end
end

-- Returns whether a cap explains the throttles, so that calls need not be slowed in any other way.
function in_flight_limit.is_sure(state)
  return state.concurrency ~= nil and state.concurrency.evidence >= SURE_EVIDENCE
end

function in_flight_limit.record_admission(state)
  local cap = state.concurrency
  if not cap or state.in_flight < cap.peak then return end
  cap.peak, cap.at_peak = state.in_flight, state.in_flight == cap.peak and cap.at_peak + 1 or 1
end

function in_flight_limit.record_success(state, call)
  local cap = state.concurrency
  if cap and call.serial > cap.serial then cap.served = cap.served + 1 end
end

-- Returns how well a throttle with `open` other calls fits the cap, from -1 to 1.
local function weigh(cap, open)
  local is_near = math.abs(open - cap.limit) <= math.max(2, cap.limit / 4)
  local is_new_peak = open + 2 >= cap.peak and cap.at_peak <= MAX_AT_PEAK
  if is_near and is_new_peak and cap.served >= MIN_SERVED then return 1 end
  if cap.evidence >= SURE_EVIDENCE then
    -- A cap that another client shares throttles at changing numbers, and serves calls in between.
    if cap.served >= MIN_SERVED then return 0.5 end
    return is_new_peak and open > cap.limit and 0 or -0.5
  end
  return cap.evidence > 0 and is_near and is_new_peak and open >= cap.limit and 0 or -1
end

-- Returns whether a throttle shows only that the last one counted a call that had already ended.
local function is_correction(cap, open)
  local is_just_under = open > 0 and (open == cap.limit or open == cap.limit - 1)
  return is_just_under and cap.served < MIN_SERVED and (cap.corrections or 0) < MAX_CORRECTIONS
end

-- The first throttle may come from a cap, so it sets the limit too. `is_stated` is whether its error says so.
function in_flight_limit.record_throttle(state, is_stated)
  local before, open, was_sure = state.concurrency, state.in_flight - 1, in_flight_limit.is_sure(state)
  if was_sure and is_correction(before, open) then
    before.limit, before.corrections, before.serial = open, (before.corrections or 0) + 1, state.serial
    return
  end

  local evidence, limit, patience, is_confirmed = 1, open, MIN_PATIENCE, nil
  if before then
    local weight = weigh(before, open)
    evidence = math.max(before.evidence + weight, math.min(before.evidence, MIN_EVIDENCE))
    is_confirmed = was_sure and (before.is_confirmed or weight > 0) or nil
    if was_sure and not is_confirmed and evidence < SURE_EVIDENCE and before.served == 0 then evidence = REFUTED_EVIDENCE end
    if before.evidence > 0 then patience = before.patience * (open < before.limit and 0.5 or 2) end
    -- A cap that has been lowered throttles every call, so the limit must fall faster than calls end.
    if was_sure and before.served == 0 and open < before.limit then limit = math.ceil(open * 0.75) end
  end
  if is_stated then evidence, patience = MAX_EVIDENCE, math.max(patience, STATED_PATIENCE) end
  state.concurrency = {
    limit = math.max(1, limit),
    evidence = math.min(evidence, open > 0 and MAX_EVIDENCE or 0),
    is_confirmed = is_confirmed,
    patience = math.max(MIN_PATIENCE, math.min(patience, MAX_PATIENCE)),
    since = now, serial = state.serial, served = 0, peak = 0, at_peak = 0,
  }
end

-- Takes back a call that was counted as open at the last throttle, and has been throttled too.
function in_flight_limit.record_late_throttle(state)
  local cap = state.concurrency
  if cap then cap.limit = math.max(1, cap.limit - 1) end
end
