--[[
  Learns a model's limits from the response headers of an open call, and corrects its buckets to match.

  args     worker, call, throttled, readings = { [dimension] = { perMinute, remaining, tolerance, fullInMs } }
           probe_in  the longest that these readings may hold all calls (see lib/gate/token-buckets.lua)
  returns  false if the call is closed, or if the headers of a later call have been read
]]
--- @include gate/adaptive-rate
--- @include gate/pools
--- @include gate/token-buckets

local call = json.decode_or(redis.call('HGET', keys.worker(args.worker, 'calls'), args.call))
if not call then return false end
local _, model = pools.load_route(call.provider, call.model)
local state = model.state
if call.serial < (state.read_serial or 0) then return false end
state.read_serial = call.serial
-- This refills the buckets up to now, so that their levels can be compared with the readings.
token_buckets.of(model)

local function learn(dimension, reading)
  local rate = reading.perMinute / 60000
  local missing = reading.fullInMs and reading.fullInMs * rate
  -- A limit is stated per minute, but may be enforced over a much shorter time. Each reading gives a minimum capacity.
  local capacity = math.min(reading.perMinute, reading.remaining + (missing or call.need[dimension]))
  if dimension == 'tokens' and missing and not args.throttled and missing < 0.9 * call.cap then state.cap_is_free = true end

  -- The reading dates from this call's arrival. Since then the bucket has refilled, and later calls have drawn on it.
  local refilled = reading.remaining + rate * (now - call.at)
  local drawn = state.taken[dimension] - call.taken[dimension]

  local bucket = state.learnt[dimension]
  if not bucket or bucket.per_minute ~= reading.perMinute then
    bucket = { per_minute = reading.perMinute, capacity = capacity, tolerance = reading.tolerance, at = now }
    bucket.level, bucket.covers = math.min(capacity, refilled) - drawn, call.serial
    state.learnt[dimension] = bucket
    return
  end

  bucket.capacity = args.throttled and capacity or math.max(bucket.capacity, capacity)
  local level = math.min(bucket.capacity, refilled - drawn)
  -- A reading overstates the level if the bucket has since overflowed, if it is in debt, or if output is still to come.
  local is_exact = refilled <= bucket.capacity and reading.remaining > reading.tolerance and dimension ~= 'output_tokens'
  if level < bucket.level - reading.tolerance or is_exact and level > bucket.level + reading.tolerance then
    bucket.level = level
    if dimension ~= 'output_tokens' then bucket.covers = call.serial end
  end
end

for dimension, reading in pairs(args.readings) do
  learn(dimension, reading)
  state.learnt[dimension].read_at, state.learnt[dimension].probe_in = now, args.probe_in
end
-- The cached list of buckets is out of date for the later scripts of a bundle.
model.buckets = nil
adaptive_rate.end_opening_ramp(state)
pools.save(model)
return true
