--[[
  Learns a quota for each period of time, whether its window is fixed or sliding. Such a limit serves a burst of calls,
  blocks every call for a long time, and then serves another burst. A bucket would serve a trickle instead.

  So the call that follows a long block starts a new burst, which is merged into the last one if it is soon throttled.
  The period is the time from the start of one burst to the next, and the quota is what a burst served. A burst goes on
  until it is throttled, so that a change of quota shows at once. Small bursts cannot afford that each time, so most of
  them stop at the quota.

  These functions take a pool's state, and use these fields of it:
  burst        since, requests, tokens
               block     its latest run of throttles: { since, until_at, requests: the burst's count when it began }
               blocks    how many such runs it has had
               is_full   whether it was stopped at the quota
               next_at   when the next burst starts, if not after one period
               previous  the burst before, until this one has served enough to count
  rate_window  period
               margin    by how much the period may be too long
               requests, tokens   the quota in each unit
               unit      the one that the provider seems to count, once two bursts have shown it
               calls, bursts      how many have started since the last throttle
]]
--- @include gate/adaptive-rate
local rate_window = {}

-- Fewer calls than this can slip through a block, because a quota of tokens has room for small calls after a large one.
local MIN_BURST_CALLS = 5
-- Only a period as long as this can have a smaller quota.
local SMALL_QUOTA_PERIOD_MS = 10000
-- A block is long if it takes this share of its period.
local LONG_BLOCK_SHARE = 0.15
-- A block shows a window if a bucket would have served this many calls in it.
local MIN_MISSED_CALLS = 4
-- With no window known, a burst that has this many blocks is a trickle, and its start means nothing.
local MAX_BLOCKS = 8
-- A shorter period is better served by a steady rate. A longer block is an outage, which says nothing about the next.
local MIN_PERIOD_MS, MAX_PERIOD_MS = 500, 90000
-- The period is found to within this share of itself.
local PRECISION = 0.02
-- The quota is tested after this many calls or bursts.
local TEST_CALLS, TEST_BURSTS = 150, 10
-- The search for a first period pauses for a share of the burst's age. A small share finds the period more exactly, and
-- costs more throttles, which a large burst can afford.
local SEARCH_CALLS, MIN_SEARCH_SHARE, MAX_SEARCH_SHARE = 22, 0.06, 0.4
local MIN_PAUSE_MS, RETRY_AFTER_ROUNDING_MS = 100, 1000

local function clamp(value, least, most)
  return math.max(least, math.min(value, most))
end

local function new_burst(previous)
  return { since = now, requests = 0, tokens = 0, blocks = 0, previous = previous }
end

function rate_window.forget(state)
  state.burst, state.rate_window = new_burst(), nil
end

-- Adds to the burst that a call was part of. Negative amounts take back a call that was throttled.
function rate_window.count(state, call, requests, tokens)
  local burst = state.burst
  if burst and call.at < burst.since then burst = burst.previous end
  if not burst or call.at < burst.since then return end
  burst.requests, burst.tokens = burst.requests + requests, burst.tokens + tokens
  if burst.block then burst.block.requests = math.min(burst.block.requests, burst.requests) end
end

local function share_of_quota(burst, window, unit)
  return burst[unit] / math.max(1, window[unit])
end

local function has_used(burst, window, share)
  return share_of_quota(burst, window, 'requests') >= share or share_of_quota(burst, window, 'tokens') >= share
end

local function steadier_unit(burst, window)
  local function change(unit) return math.abs(share_of_quota(burst, window, unit) - 1) end
  return change('requests') <= change('tokens') and 'requests' or 'tokens'
end

local function has_grown(burst)
  local previous = burst.previous
  local is_small_quota = previous.requests < 2 * MIN_BURST_CALLS and burst.since - previous.since > SMALL_QUOTA_PERIOD_MS
  return burst.requests >= (is_small_quota and math.max(2, previous.requests / 2) or MIN_BURST_CALLS)
end

-- A bucket that could serve this burst would have served calls during the block before it too.
local function outruns_bucket(burst, block)
  local missed = burst.requests * (block.until_at - block.since) / math.max(1, now - block.until_at)
  return missed >= MIN_MISSED_CALLS * math.sqrt(1 + burst.previous.requests - block.requests)
end

-- Measures the window, once the current burst has shown that there is one.
function rate_window.measure(state)
  local burst, before = state.burst, state.rate_window
  local previous = burst and burst.previous
  if not previous or not has_grown(burst) then return end
  local block, was_stopped = previous.block, before and previous.is_full
  if not (was_stopped or block and outruns_bucket(burst, block)) then return end
  burst.previous = nil

  local window, period = before or { calls = 0, bursts = 0 }, burst.since - previous.since
  local margin = math.min(block and (burst.since - block.until_at) / 2 or math.huge, before and 1.5 * before.margin or math.huge)
  window.period, window.margin = period, clamp(margin, period * PRECISION / 4, period / 4)
  if not was_stopped then
    window.unit = before and steadier_unit(previous, before)
    window.requests, window.tokens = previous.requests, previous.tokens
  end
  state.rate_window = period > MIN_PERIOD_MS and period < MAX_PERIOD_MS and window or nil
end

local function should_stop(burst, window)
  if not window.unit or burst.block or window.calls > TEST_CALLS or window.bursts >= TEST_BURSTS then return false end
  local used = burst[window.unit]
  return used + used / math.max(1, burst.requests) > window[window.unit]
end

-- Counts an admitted call. Returns the time of the next burst if this one should stop here.
function rate_window.record_admission(state, call, tokens)
  if not state.burst or now - (state.used_at or now) > MAX_PERIOD_MS then rate_window.forget(state) end
  local burst, window = state.burst, state.rate_window
  if now >= (burst.next_at or window and burst.since + window.period or math.huge) then
    burst.previous = nil
    burst = new_burst(burst)
    state.burst = burst
    if window then window.bursts = window.bursts + 1 end
  end
  rate_window.count(state, call, 1, tokens)
  if not window then return nil end

  window.calls = window.calls + 1
  if not should_stop(burst, window) then return nil end
  local margin = window.margin > window.period * PRECISION and window.margin or 0
  burst.is_full, burst.next_at = true, burst.since + window.period - margin
  return burst.next_at
end

-- Returns the burst that a throttle belongs to.
local function throttled_burst(state)
  local burst = state.burst or new_burst()
  local previous = burst.previous
  if previous and not has_grown(burst) then
    previous.requests, previous.tokens = previous.requests + burst.requests, previous.tokens + burst.tokens
    return previous
  end
  -- The burst has grown after a block, but no faster than a bucket would allow.
  if previous and previous.block then state.rate_window = nil end
  burst.previous = nil
  return burst
end

local function pause_for(burst, window)
  local blocked_ms, age_ms = now - burst.block.since, now - burst.since
  if not window then
    return math.min(blocked_ms, age_ms * clamp(SEARCH_CALLS / math.max(1, burst.requests), MIN_SEARCH_SHARE, MAX_SEARCH_SHARE))
  end
  local due_in = window.period - window.margin - age_ms
  if due_in <= 0 or burst.is_full then return math.min(math.max(-due_in, window.margin, window.period * PRECISION), age_ms / 4) end
  -- A few calls go before the next burst is due, because the period may be wrong.
  if has_used(burst, window, 0.95) then return math.min(math.max(3 * blocked_ms, window.period / 10), due_in) end
  return math.min(math.max(2 * blocked_ms, burst.blocks * window.period / 100), due_in)
end

-- Returns whether a call at `resume_at` would start the next burst. A sliding window also blocks calls within a burst.
local function ends_burst(burst, window, resume_at)
  local age_ms, blocked_ms = resume_at - burst.since, resume_at - burst.block.since
  if not window then return blocked_ms >= LONG_BLOCK_SHARE * age_ms end
  if burst.is_full then return true end
  return blocked_ms >= LONG_BLOCK_SHARE * window.period and (age_ms >= window.period / 2 or has_used(burst, window, 0.8))
end

-- Returns how long to pause after a throttle. `call_ms` is the time between two calls at the steady rate, or 0.
function rate_window.record_throttle(state, retry_after, call_ms)
  rate_window.measure(state)
  local burst = throttled_burst(state)
  state.burst = burst
  if not burst.block or burst.requests - burst.block.requests >= MIN_BURST_CALLS then
    if burst.blocks >= MAX_BLOCKS and not state.rate_window or now - burst.since > MAX_PERIOD_MS then rate_window.forget(state) end
    burst = state.burst
    burst.block, burst.blocks = { since = now, requests = burst.requests }, burst.blocks + 1
  end
  burst.block.until_at = now + math.max(0, (retry_after or 0) - RETRY_AFTER_ROUNDING_MS)

  local window = state.rate_window
  if window then window.calls, window.bursts = 0, 0 end
  local pause_ms = retry_after or math.ceil(clamp(math.max(call_ms, pause_for(burst, window)), MIN_PAUSE_MS, adaptive_rate.MAX_PAUSE_MS))
  burst.next_at = ends_burst(burst, window, now + pause_ms) and now + pause_ms or nil
  return pause_ms
end
