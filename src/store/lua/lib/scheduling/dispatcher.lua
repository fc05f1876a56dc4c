--[[
  Moves a batch's ready jobs into BullMQ. A batch keeps only enough entries there to fill the slots once, and adds
  another whenever one is claimed. So batches of equal priority take turns, a small batch is never stuck behind a huge
  one, and pausing or capping a batch is cheap. The other jobs wait in the batch's three ready sets.
]]
--- @include jobs/queue-entries
local dispatcher = {}

-- Returns the name of the ready set in which a job waits for a slot.
function dispatcher.ready_set_of(job)
  return job.committed and keys.READY_LANDING or (job.started_at or job.parent_id) and keys.READY_STARTED or keys.READY_NEW
end

-- Returns the ready sets whose jobs may start now. A landing job cannot be stopped, so it may always finish.
local function open_ready_sets(batch)
  if batch.paused or batch.cancelled then return { keys.READY_LANDING } end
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

local function first_of(batch, set_name)
  local key = keys.batch(batch.id, set_name)
  local first = redis.call('ZRANGE', key, '0', '0', 'WITHSCORES')
  return first[1] and { set_name = set_name, key = key, member = first[1], rank = tonumber(first[2]) } or false
end

-- Dispatches ready jobs, lowest rank first, until enough of that rank or lower are dispatched to fill the slots.
function dispatcher.fill_slots(batch)
  local slots = tonumber(redis.call('HGET', keys.LIMITS, 'max_concurrent') or 1)
  local capacity = math.min(slots, (batch.max_concurrent or math.huge) - (batch.running or 0))
  local heads = {}
  for i, name in ipairs(open_ready_sets(batch)) do
    heads[i] = first_of(batch, name)
  end
  while true do
    local best
    for i = 1, #heads do
      if heads[i] and (not best or heads[i].rank < heads[best].rank) then best = i end
    end
    local head = heads[best]
    if not head or redis.call('ZCOUNT', keys.batch(batch.id, keys.DISPATCHED), '-inf', head.rank) >= capacity then return end
    local id = jobs.id_of_member(head.member)
    redis.call('ZREM', head.key, head.member)
    jobs.write(id, { wait_set = false })
    queue_entries.dispatch(queue_entries.load_job(id))
    heads[best] = first_of(batch, head.set_name)
  end
end
