--[[
  Orders waiting calls across workers. Each worker orders its own calls, and puts the first one that must wait into the
  queue of each pool that delays it. A call may pass those ahead of it only if there is capacity for them too, so small
  calls cannot starve a large one. An entry expires when its job ends or soon after its call was due, so a dead worker
  blocks no one.

  An entry is { job, rank, since, need, lapses_at, is_client }.
]]
--- @include core/keys
--- @include gate/throttling
--- @include gate/token-buckets
local admission_queue = {}

local ENTRY_TTL_MS = 2000
local NONE = {}

local function goes_before(a, b)
  if a.rank ~= b.rank then return a.rank < b.rank end
  if a.since ~= b.since then return a.since < b.since end
  return a.job < b.job
end

local function has_expired(entry)
  if entry.lapses_at < now then return true end
  if entry.is_client then return false end
  local state = redis.call('HGET', keys.job(entry.job), 'state')
  return state ~= 'running' and state ~= 'queued'
end

local function entries_ahead(pool, entry)
  local queue = pool.state.admission_queue
  if not next(queue) then return NONE end
  local ahead = {}
  for job, other in pairs(queue) do
    if has_expired(other) then
      queue[job] = nil
    elseif job ~= entry.job and goes_before(other, entry) then
      ahead[#ahead + 1] = other
    end
  end
  return ahead
end

-- Returns how long `entry` must wait for this pool, how much each similar call adds to that wait, and whether it is first.
local function wait_in(pool, entry)
  local ahead, state = entries_ahead(pool, entry), pool.state
  local wait_ms, step_ms = 0, 0

  for _, bucket in ipairs(token_buckets.of(pool)) do
    local needed_ahead = 0
    for _, other in ipairs(ahead) do
      needed_ahead = needed_ahead + other.need[bucket.dimension]
    end
    local ms, step = token_buckets.wait_ms(bucket, entry.need[bucket.dimension], needed_ahead)
    if ms > wait_ms then wait_ms, step_ms = ms, step end
  end

  local ms, step = throttling.wait_ms(state, #ahead)
  if ms > wait_ms then wait_ms, step_ms = ms, step end
  if state.in_flight + #ahead >= (pool.limits.max_in_flight or math.huge) then wait_ms = math.max(wait_ms, throttling.POLL_MS) end
  return wait_ms, step_ms, #ahead == 0
end

function admission_queue.remove(route_pools, job_id)
  for i = 1, #route_pools do
    route_pools[i].state.admission_queue[job_id] = nil
  end
end

-- Returns nil if the call can go now. Otherwise it queues the entry and returns a 'wait' result.
function admission_queue.enter(route_pools, entry)
  local result, delaying_pools = { kind = 'wait', as_of = now, ms = 0, step = 0, first = true }, {}
  for _, pool in ipairs(route_pools) do
    local earlier = pool.state.admission_queue[entry.job]
    if earlier then entry.since = math.min(entry.since, earlier.since) end
    pool.state.admission_queue[entry.job] = nil
  end
  for _, pool in ipairs(route_pools) do
    local ms, step_ms, is_first = wait_in(pool, entry)
    if ms > 0 then delaying_pools[#delaying_pools + 1], result.first = pool, result.first and is_first end
    if ms > result.ms then result.ms, result.step = math.ceil(ms), step_ms end
  end
  if #delaying_pools == 0 then return nil end

  -- A client's call is never snoozed, so it asks again well within the entry's lifetime.
  entry.lapses_at = now + (entry.is_client and 0 or result.ms) + ENTRY_TTL_MS
  for _, pool in ipairs(delaying_pools) do
    pool.state.admission_queue[entry.job] = entry
  end
  return result
end

-- Returns whether jobs for other models are waiting for a slot, and whether jobs for this model are.
function admission_queue.slot_demand(route_key)
  local own = redis.call('HEXISTS', keys.SLOT_DEMAND, route_key)
  return redis.call('HLEN', keys.SLOT_DEMAND) > own, own == 1
end
