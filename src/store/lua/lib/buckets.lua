-- Token buckets. A level may be negative: a call larger than its bucket, or than its estimate, leaves a debt.

local DIMENSIONS = { 'requests', 'input_tokens', 'output_tokens', 'tokens' }
local DEFAULT_BURST_SECONDS = 60

-- Calls reach the provider a little unevenly, so some of each bucket is kept back. With none they draw 429s, and what
-- is kept back is how late a batch ends.
local RESERVE_MS, RESERVE_SHARE = 100, 0.1
-- A call that needs the whole bucket can keep nothing back, so it waits this much longer instead.
local SLACK_MS = 25

local function refilled(state, dimension, per_minute, capacity)
  local rate = per_minute / 60000
  local elapsed = math.max(0, now - (state.at or 0))
  state.level, state.at = math.min(capacity + rate * SLACK_MS, (state.level or capacity) + rate * elapsed), now
  local reserve = math.min(rate * RESERVE_MS + (state.tolerance or 0), capacity * RESERVE_SHARE)
  return { state = state, dimension = dimension, per_minute = per_minute, rate = rate, capacity = capacity, reserve = reserve }
end

-- A pool's buckets as of now. A configured limit and a learnt one are separate buckets, so the lower rules.
local function buckets_of(pool)
  if pool.buckets then return pool.buckets end
  local buckets, configured = {}, pool.state.configured
  for _, dimension in ipairs(DIMENSIONS) do
    local per_minute = pool.limits[dimension .. '_per_minute']
    configured[dimension] = per_minute and (configured[dimension] or {})
    if per_minute then
      local capacity = per_minute / 60 * (pool.limits.burst_seconds or DEFAULT_BURST_SECONDS)
      buckets[#buckets + 1] = refilled(configured[dimension], dimension, per_minute, capacity)
    end
    local learnt = pool.state.learnt[dimension]
    if learnt then buckets[#buckets + 1] = refilled(learnt, dimension, learnt.per_minute, learnt.capacity) end
  end
  pool.buckets = buckets
  return buckets
end

-- For the API and the metrics.
local function describe_buckets(pool)
  local described = {}
  for i, bucket in ipairs(buckets_of(pool)) do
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

-- How long until the bucket can give `amount`, once it has given `ahead` to others.
local function wait_for(bucket, amount, ahead)
  local enough = math.min(amount + bucket.reserve, bucket.capacity + bucket.rate * SLACK_MS)
  local short = ahead + enough - bucket.state.level
  return short > 1e-6 and short / bucket.rate or 0
end

local function take(bucket, amount)
  bucket.state.level = math.min(bucket.state.level, bucket.capacity) - amount
end

local function give_back(bucket, amount)
  local level = bucket.state.level
  bucket.state.level = amount < 0 and level + amount or math.max(level, math.min(level + amount, bucket.capacity))
end
