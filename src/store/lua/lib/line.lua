--[[
  Each worker orders its own calls, and enters the first that must wait in the line of each pool that holds it up.
  A call may pass those ahead of it only if there is room for them as well, so the order holds across workers and
  small calls cannot starve a large one. A place lapses when its job ends, or soon after its call was due, so a dead
  worker blocks no one.
]]
--- @include buckets
--- @include pace

local PLACE_KEPT_MS = 2000
-- For waits that end when some call does, which no one can foretell.
local POLL_MS = 20

local function goes_before(a, b)
  if a.rank ~= b.rank then return a.rank < b.rank end
  if a.since ~= b.since then return a.since < b.since end
  return a.job < b.job
end

local function has_lapsed(place)
  if place.lapses_at < now then return true end
  local state = redis.call('HGET', key('job', place.job), 'state')
  return state ~= 'running' and state ~= 'queued'
end

local function places_ahead(pool, place)
  local ahead = {}
  for job, other in pairs(pool.state.line) do
    if has_lapsed(other) then
      pool.state.line[job] = nil
    elseif job ~= place.job and goes_before(other, place) then
      ahead[#ahead + 1] = other
    end
  end
  return ahead
end

-- How long `place` must wait for this pool; how long each call like it adds to the line; and whether it is first.
local function wait_in(pool, place)
  local ahead, state = places_ahead(pool, place), pool.state
  local wait, step = 0, 0

  for _, bucket in ipairs(buckets_of(pool)) do
    local promised = 0
    for _, other in ipairs(ahead) do
      promised = promised + other.need[bucket.dimension]
    end
    local ms = wait_for(bucket, place.need[bucket.dimension], promised)
    if ms > wait then wait, step = ms, place.need[bucket.dimension] / bucket.rate end
  end

  local rate = pace_rate(state)
  if rate then
    local ms = math.max(state.pace.next_at, now - CATCH_UP_MS) + #ahead * 1000 / rate - now
    -- A ramp will be much faster in a moment, so it says nothing of how long the line will take.
    if ms > wait then wait, step = ms, state.pace.steady and 1000 / rate or 0 end
  end

  local most = math.min(pool.limits.max_in_flight or math.huge, state.window or math.huge)
  if state.in_flight + #ahead + 1 > most then wait = math.max(wait, POLL_MS) end
  return wait, step, #ahead == 0
end

-- Nil if the call can go now. Otherwise it takes its place, and this is its verdict.
local function queue_up(pools, place)
  local verdict, holding_it_up = { kind = 'wait', as_of = now, ms = 0, step = 0, first = true }, {}
  for _, pool in ipairs(pools) do
    local own = pool.state.line[place.job]
    if own then place.since = math.min(place.since, own.since) end
    pool.state.line[place.job] = nil
  end
  for _, pool in ipairs(pools) do
    local ms, step, first = wait_in(pool, place)
    if ms > 0 then holding_it_up[#holding_it_up + 1], verdict.first = pool, verdict.first and first end
    if ms > verdict.ms then verdict.ms, verdict.step = math.ceil(ms), step end
  end
  if #holding_it_up == 0 then return nil end

  place.lapses_at = now + verdict.ms + PLACE_KEPT_MS
  for _, pool in ipairs(holding_it_up) do
    pool.state.line[place.job] = place
  end
  return verdict
end
