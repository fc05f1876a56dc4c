-- Keeps a batch's state and its pause in step with its jobs.
--- @include jobs/job-counts
--- @include jobs/job-state
--- @include scheduling/branch-checks
--- @include scheduling/canary
--- @include scheduling/pauses
--- @include scheduling/syncs
local batches = {}

-- Returns the fields that scheduling needs, or nil if there is no such batch.
function batches.load(id)
  local batch = hash.read(keys.batch(id), 'state', 'cancelled', 'paused', 'starts_left', 'max_concurrent', 'running',
    'changes', 'checked', 'check_error', 'branch_checked', 'branch_error', 'updating', 'sync_state')
  batch.id = id
  return batch.state and batch
end

local function set_paused(id, cause)
  hash.write(keys.batch(id), { paused = cause })
  pauses.record(keys.batch(id), 'pauses', cause ~= false)
end

-- `cause` is 'user', 'canary' or 'deaths'.
function batches.pause(id, cause)
  set_paused(id, cause)
  events.emit('batch.paused', nil, id, cjson.encode({ by = cause }))
end

function batches.resume(batch)
  if not batch.paused then return end
  batch.paused = nil
  set_paused(batch.id, false)
  events.emit('batch.resumed', nil, batch.id)
end

-- Queues the hidden job that runs final_verify if the batch's jobs have changed since it last ran. `changes` counts
-- the ends of the batch's jobs, and `checked` is that count at the last run. Returns whether the job is queued or running.
local function ensure_final_verify(batch)
  local job = jobs.load(jobs.final_verify_id(batch.id))
  if not job or jobs.get(job.id, 'removed_by_update') then return false end
  if job.state and not jobs.ENDED[job.state] then return true end
  if job.state == 'dead' and jobs.get(job.id, 'result_unrecorded') then
    -- The job died before it could record a result, so its last error is the result.
    jobs.write(job.id, { result_unrecorded = false })
    batch.checked, batch.check_error = batch.changes, cjson.encode(job_errors.last(job.id))
    hash.write(keys.batch(batch.id), { checked = batch.checked, check_error = batch.check_error })
  end
  if batch.checked == batch.changes then return false end

  batch.check_error = nil
  hash.write(keys.batch(batch.id), { check_error = false })
  if job_counts.in_state(batch.id, 'succeeded') + redis.call('ZCARD', keys.batch(batch.id, 'landed')) == 0 then return false end
  jobs.write(job.id, { failed_attempts = false, crashes = false, errors = false, result_unrecorded = 1 })
  job_state.set(job, 'queued', { wait = { on = 'slot' } })
  branch_checks.invalidate(batch.id)
  events.emit('batch.verifying', nil, batch.id)
  return true
end

local function next_state(batch)
  local id, count = batch.id, job_counts.in_state
  local is_idle = not batch.updating and count(id, 'running') == 0 and job_counts.runnable(id) == 0
  if syncs.ensure(batch, is_idle) or not is_idle then return 'running' end
  if batch.cancelled then return count(id, 'queued') > 0 and 'running' or 'cancelled' end
  if count(id, 'cancelled') == count(id, 'all') then return 'cancelled' end
  if ensure_final_verify(batch) then return 'running' end
  -- A revert in a batch that has ended does not make it run again.
  if batch.state ~= 'running' and count(id, 'dead') > 0 then return 'incomplete' end
  -- A batch that succeeded under an earlier release has had no check. One now would push work that its user has removed.
  if batch.state ~= 'succeeded' and branch_checks.ensure(batch) then return 'running' end
  local is_unsynced = batch.sync_state and batch.sync_state ~= 'done'
  return (count(id, 'dead') > 0 or batch.check_error or batch.branch_error or is_unsynced) and 'incomplete' or 'succeeded'
end

function batches.set_state(batch, state)
  if state == batch.state then return end
  hash.write(keys.batch(batch.id), { state = state, ended_at = state ~= 'running' and now })
  -- An incomplete batch keeps a user's pause, so that the pause also holds for the jobs that are retried.
  if state ~= 'running' and not (state == 'incomplete' and batch.paused == 'user') then set_paused(batch.id, false) end
  if state == 'succeeded' or state == 'cancelled' then
    redis.call('ZADD', keys.FINISHED, now, batch.id)
  else
    redis.call('ZREM', keys.FINISHED, batch.id)
  end
  if state ~= 'running' then branch_checks.reschedule(batch.id) end
  events.emit('batch.' .. state, nil, batch.id)
end

-- Pauses the batch when its canary is over. Retrying a canary job lifts that pause, but the other jobs still wait.
local function update_canary_pause(batch)
  if not canary.is_over(batch) then
    if batch.paused == 'canary' then batches.resume(batch) end
  elseif not batch.paused and not batch.cancelled and job_counts.runnable(batch.id) > 0 then
    batch.paused = 'canary'
    batches.pause(batch.id, 'canary')
  end
end

-- Derives the batch's state from its jobs. Call it only when none of them is left to reconcile.
function batches.update_state(batch)
  update_canary_pause(batch)
  batches.set_state(batch, next_state(batch))
end
