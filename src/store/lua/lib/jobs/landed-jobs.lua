-- Handles jobs whose work is on the branch and is then rejected, by final_verify or by a revert.
--- @include jobs/job-state
local landed_jobs = {}

-- A pending revert stores its rejection in this field of `landing:BRANCH`.
landed_jobs.REJECTION_FIELD = 'verdict'

-- Returns whether the job still has the fence that the caller read, and has put no more work on the branch since.
-- A job that is `committed` but has not ended has a commit on the branch, or on its way, that `commits` lacks.
function landed_jobs.is_unchanged(job, fence)
  return job and tonumber(job.fence) == fence and not (job.committed and not jobs.ENDED[job.state])
end

-- Returns whether a job that depends on this one has work on the branch, or on its way there.
function landed_jobs.has_landed_dependent(id)
  for _, dependent_id in ipairs(redis.call('ZRANGE', keys.job(id, 'dependents'), 0, -1)) do
    local dependent = jobs.read(dependent_id, 'commits', 'committed')
    if dependent.commits or dependent.committed then return true end
  end
  return false
end

-- Allows a job to land again. The round number distinguishes its next commit from its earlier ones.
function landed_jobs.start_next_round(id)
  jobs.write(id, { committed = false, landed = false, assignment = false })
  redis.call('HINCRBY', keys.job(id), 'round', 1)
end

-- A job that is stopped during rework cannot merge its children's files, because its own files are about to change.
local function abandon_open_turn(id)
  jobs.write(id, { delegation = false, pending_failure = false })
  for _, child in ipairs(redis.call('SMEMBERS', keys.job(id, 'children'))) do
    changes.request_cancel(child)
  end
end

-- Dead-letters a job that had landed. A skipped job stays skipped. `rejection` is { reason, message, note }.
function landed_jobs.fail(job, rejection, is_reverted)
  local id, state = job.id, job.state == 'skipped' and 'skipped' or 'dead'
  job_state.assert_legal(job, state)
  local failure = { reason = rejection.reason, message = rejection.message }
  local event_data = cjson.encode(failure)
  landed_jobs.start_next_round(id)
  abandon_open_turn(id)
  job_errors.add(id, failure)
  jobs.write(id, { note = rejection.note })
  if job.state == 'succeeded' and failure.reason ~= 'reverted' then redis.call('HINCRBY', keys.job(id), 'failed_attempts', 1) end
  if is_reverted then jobs.write(id, { commits = false, result = false }) end
  if job.batch_id then
    hash.write(keys.batch(job.batch_id), { error = cjson.encode(failure) })
    if is_reverted then redis.call('ZREM', keys.batch(job.batch_id, 'landed'), id) end
  end
  job_state.set(job, state, { data = event_data })
  job_state.notify_worker(job)
end
