-- Decides which BullMQ entry a job should have. The caller of the script adds and removes the entries.
--- @include jobs/jobs
local queue_entries = {}

-- Returns the job's entry, or nil if it should have none. A dead letter has an entry in the dead-letter queue.
-- A queued job has one in the main queue if it waits only for a time or for a slot.
function queue_entries.of(job)
  if job and job.dead_reason then return { id = job.id, fence = tonumber(job.fence), reason = job.dead_reason } end
  if not job or job.state ~= 'queued' or job.wait_queues or job.wait_set then return nil end
  return { id = job.id, fence = tonumber(job.fence), rank = job.rank, delay = math.max(0, (job.wake_at or 0) - now) }
end

-- Returns only the fields that this library needs. It is cheaper than jobs.load().
function queue_entries.load_job(id)
  local job = jobs.read(id, 'state', 'fence', 'batch_id', 'parent_id', 'is_final_verify', 'priority', 'turns', 'route_key',
    'wake_at', 'wait_queues', 'wait_set', 'dead_reason')
  if not job.state then return nil end
  job.id, job.rank = id, jobs.rank(job)
  return job
end

-- Counts a job that gets an entry and waits only for a slot. Such jobs are counted by model, so that the gate knows
-- when another model could use a slot.
function queue_entries.count_dispatched(job)
  hash.add_count(keys.SLOT_DEMAND, job.route_key, '1')
  if job.batch_id then redis.call('ZADD', keys.batch(job.batch_id, keys.DISPATCHED), job.rank, job.id) end
end

-- Removes a dispatched job from those counts.
function queue_entries.uncount_dispatched(job)
  hash.add_count(keys.SLOT_DEMAND, job.route_key, '-1')
  if job.batch_id then redis.call('ZREM', keys.batch(job.batch_id, keys.DISPATCHED), job.id) end
end
