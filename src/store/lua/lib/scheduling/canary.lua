-- A batch with a `canary` starts only that many jobs, and pauses when they have ended. The batch's `starts_left` counts
-- the starts that remain. It is removed when the user resumes the batch after its canary.
-- A dead job that an update has requeued `awaits_canary`: its next start counts like a first one.
--- @include core/script
--- @include jobs/jobs
--- @include scheduling/pauses
local canary = {}

local WAITS_FOR_JOBS = { dependency = true, scope = true, stage = true }

local function has_started(job)
  return job.started_at and not job.awaits_canary
end

-- Sets how many more jobs may start, or removes that limit if `count` is false.
function canary.set_starts(batch_id, count)
  hash.write(keys.batch(batch_id), { starts_left = count })
  pauses.record(keys.batch(batch_id), 'canary_pauses', count == 0)
end

-- Counts the first start of a job against its batch's canary.
function canary.count_start(batch, job)
  if job.awaits_canary then jobs.write(job.id, { awaits_canary = false }) end
  if not batch.starts_left or not job.is_member or has_started(job) then return end
  canary.set_starts(batch.id, batch.starts_left - 1)
  redis.call('ZADD', keys.batch(batch.id, 'canaries'), job.order, job.id)
end

local load_starts = script.memoize(function(batch_id) return hash.read(keys.batch(batch_id), 'starts_left') end)

-- Keeps the set of canary jobs that have started and not ended.
function canary.update_members(job)
  if not job.started_at or not load_starts(job.batch_id).starts_left then return end
  if jobs.ENDED[job.state] or job.awaits_canary then
    redis.call('ZREM', keys.batch(job.batch_id, 'canaries'), job.id)
  else
    redis.call('ZADD', keys.batch(job.batch_id, 'canaries'), job.order, job.id)
  end
end

-- Returns whether every canary job has started, and has ended or is waiting for other jobs.
-- Such a wait counts as the end, because the other jobs may be ones that the canary keeps from starting.
function canary.is_over(batch)
  if batch.starts_left ~= '0' then return false end
  local members = keys.batch(batch.id, 'canaries')
  for index = 0, redis.call('ZCARD', members) - 1 do
    local job = jobs.read(redis.call('ZRANGE', members, index, index)[1], 'wait_set', 'waiting_on')
    if not (job.wait_set and WAITS_FOR_JOBS[job.waiting_on]) then return false end
  end
  return true
end

-- Lets the rest of the batch start.
function canary.remove(batch_id)
  canary.set_starts(batch_id, false)
  redis.call('DEL', keys.batch(batch_id, 'canaries'))
end
