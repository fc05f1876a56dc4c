--[[
  Moves a batch's ready jobs into BullMQ. A batch keeps only enough entries there to fill the slots once, and adds
  another whenever one is claimed. So batches of equal priority take turns, a small batch is never stuck behind a huge
  one, and pausing or capping a batch is cheap. The other jobs wait in the batch's three ready sets.
]]
--- @include jobs/queue-entries
local dispatcher = {}

-- Returns the name of the ready set in which a job waits for a slot.
function dispatcher.ready_set_of(job)
  local has_started = job.started_at and not job.awaits_canary or job.parent_id
  return job.committed and keys.READY_LANDING or has_started and keys.READY_STARTED or keys.READY_NEW
end

-- Returns the ready sets whose jobs may start now. A landing job cannot be stopped, so it may always finish.
local function open_ready_sets(batch)
  if batch.paused or batch.cancelled or batch.updating then return { keys.READY_LANDING } end
  return { keys.READY_LANDING, keys.READY_STARTED, tonumber(batch.starts_left or 1) > 0 and keys.READY_NEW or nil }
end

-- Returns whether the batch lets this job start now, given a slot.
function dispatcher.may_start(batch, job)
  if batch.max_concurrent and tonumber(batch.running or 0) >= tonumber(batch.max_concurrent) then return false end
  for _, name in ipairs(open_ready_sets(batch)) do
    if name == dispatcher.ready_set_of(job) then return true end
  end
  return false
end

-- Returns the lowest rank in the given ready sets, and the key of the first set that has it.
local function lowest_rank(batch, set_names)
  local best_rank, best_key
  for _, name in ipairs(set_names) do
    local key = keys.batch(batch.id, name)
    local rank = redis.call('ZRANGE', key, '0', '0', 'WITHSCORES')[2]
    if rank and (not best_rank or tonumber(rank) < tonumber(best_rank)) then best_rank, best_key = rank, key end
  end
  return best_rank, best_key
end

-- Dispatches ready jobs, lowest rank first, until enough of that rank or lower are dispatched to fill the slots.
-- It appends their entries to `entries`.
function dispatcher.fill_slots(batch, entries)
  local slots = tonumber(redis.call('HGET', keys.LIMITS, 'max_concurrent') or 1)
  local capacity = math.min(slots, (batch.max_concurrent or math.huge) - (batch.running or 0))
  -- With more entries than a canary has starts left, a race between workers would choose its jobs.
  if tonumber(batch.starts_left or 0) > 0 then capacity = math.min(capacity, batch.starts_left) end
  local set_names = open_ready_sets(batch)
  repeat
    local rank, key = lowest_rank(batch, set_names)
    local free_places = rank and capacity - redis.call('ZCOUNT', keys.batch(batch.id, keys.DISPATCHED), '-inf', rank) or 0
    if free_places <= 0 then return end
    local members = redis.call('ZRANGE', key, rank, rank, 'BYSCORE', 'LIMIT', '0', free_places)
    for _, member in ipairs(members) do
      local id = jobs.id_of_member(member)
      redis.call('ZREM', key, member)
      jobs.write(id, { wait_set = false })
      local job = queue_entries.load_job(id)
      queue_entries.count_dispatched(job)
      entries[#entries + 1] = queue_entries.of(job)
    end
  until #members == free_places
end
