--[[
  A bucket's level may be negative, because a call that is larger than its bucket or than its estimate leaves a debt.

  A learnt bucket rests on headers, which may be wrong. So it lets a call through as a probe when it has passed none for
  `probe_in` milliseconds. That time halves with each probe that is served, which `served_probes` counts.
]]
local token_buckets = {}

local DIMENSIONS = { 'requests', 'input_tokens', 'output_tokens', 'tokens' }
local DEFAULT_BURST_SECONDS = 60

-- Calls reach the provider a little unevenly, so part of each bucket is kept in reserve. Without a reserve, calls get
-- 429s. A larger reserve makes a batch end later.
local RESERVE_MS, RESERVE_SHARE = 100, 0.1
-- A call that needs the whole bucket can leave no reserve, so it waits this much longer instead.
local SLACK_MS = 25
-- This applies to a bucket that was stored without a `probe_in`.
local DEFAULT_PROBE_MS = 60000
local MAX_SERVED_PROBES = 20

local function refill(state, dimension, per_minute, capacity)
  local rate = per_minute / 60000
  local elapsed = math.max(0, now - (state.at or 0))
  state.level, state.at = math.min(capacity + rate * SLACK_MS, (state.level or capacity) + rate * elapsed), now
  local reserve = math.min(rate * RESERVE_MS + (state.tolerance or 0), capacity * RESERVE_SHARE)
  return { state = state, dimension = dimension, per_minute = per_minute, rate = rate, capacity = capacity, reserve = reserve }
end

-- Returns a pool's buckets, refilled up to now. A configured and a learnt limit have separate buckets, so the lower applies.
function token_buckets.of(pool)
  if pool.buckets then return pool.buckets end
  local buckets, configured = {}, pool.state.configured
  for _, dimension in ipairs(DIMENSIONS) do
    local per_minute = pool.limits[dimension .. '_per_minute']
    configured[dimension] = per_minute and (configured[dimension] or {})
    if per_minute then
      local capacity = per_minute / 60 * (pool.limits.burst_seconds or DEFAULT_BURST_SECONDS)
      buckets[#buckets + 1] = refill(configured[dimension], dimension, per_minute, capacity)
    end
    local learnt = pool.state.learnt[dimension]
    if learnt then buckets[#buckets + 1] = refill(learnt, dimension, learnt.per_minute, learnt.capacity) end
  end
  pool.buckets = buckets
  return buckets
end

-- Returns a pool's buckets as the API and the metrics show them.
function token_buckets.describe(pool)
  local described = {}
  for i, bucket in ipairs(token_buckets.of(pool)) do
    described[i] = {
      dimension = bucket.dimension,
      source = bucket.state.per_minute and 'learnt' or 'configured',
      per_minute = bucket.per_minute,
      capacity = bucket.capacity,
      level = math.min(bucket.state.level, bucket.capacity),
    }
  end
  return described
end

local function refill_ms(bucket, amount, ahead)
  local enough = math.min(amount + bucket.reserve, bucket.capacity + bucket.rate * SLACK_MS)
  local shortfall = ahead + enough - bucket.state.level
  return shortfall > 1e-6 and shortfall / bucket.rate or 0
end

-- Returns the milliseconds until the bucket can give `amount`, after it has given `ahead` to other calls, and how much
-- each similar call adds to that wait.
function token_buckets.wait_ms(bucket, amount, ahead)
  local state, wait_ms, step_ms = bucket.state, refill_ms(bucket, amount, ahead), amount / bucket.rate
  if wait_ms == 0 or not state.per_minute then return wait_ms, step_ms end
  local probe_ms = (state.probe_in or DEFAULT_PROBE_MS) / 2 ^ (state.served_probes or 0)
  local probe_at = (state.taken_at or state.read_at or 0) + probe_ms
  return math.min(wait_ms, math.max(0, probe_at - now)), math.min(step_ms, probe_ms)
end

-- Takes what a call needs. If the bucket cannot give it, the call is marked as that bucket's probe.
function token_buckets.take(bucket, call)
  local state, amount = bucket.state, call.need[bucket.dimension]
  if refill_ms(bucket, amount, 0) > 0 then
    call.probes = call.probes or {}
    call.probes[bucket.dimension] = true
  else
    state.served_probes = nil
  end
  state.level, state.taken_at = math.min(state.level, bucket.capacity) - amount, now
end

-- Tests a model's learnt buckets against a call that was served, or else throttled.
function token_buckets.check_learnt(pool, call, was_served)
  for dimension, state in pairs(pool.state.learnt) do
    local served_probes = state.served_probes or 0
    if was_served and call.at - (state.read_at or 0) > (state.probe_in or DEFAULT_PROBE_MS) then
      -- The provider no longer states this limit, so no later header would correct it.
      pool.state.learnt[dimension], pool.buckets = nil, nil
    elseif call.probes and call.probes[dimension] then
      state.served_probes = was_served and math.min(served_probes + 1, MAX_SERVED_PROBES) or math.floor(served_probes / 2)
    end
  end
end

-- Corrects what a call took from a pool's buckets by `refunds`, which is by dimension. A negative refund takes more.
function token_buckets.correct(pool, call, refunds)
  for _, bucket in ipairs(token_buckets.of(pool)) do
    -- A bucket that was set from the provider's headers already includes the calls up to the serial `covers`.
    local amount = call.serial > (bucket.state.covers or 0) and refunds[bucket.dimension]
    if amount then
      local level = bucket.state.level
      bucket.state.level = amount < 0 and level + amount or math.max(level, math.min(level + amount, bucket.capacity))
    end
  end
end
