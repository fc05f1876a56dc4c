--[[
  Schedules the hidden job that merges a batch's base into its branch.

  In the batch's hash, `sync_to` is the commit to merge, and `sync_state` is 'running', 'resolving', 'done' or 'failed'.
  `sync_changes` is the value of `changes` when the job last began.
]]
--- @include core/metrics
--- @include jobs/job-errors
--- @include jobs/job-state
local syncs = {}

-- Queues the job if a sync has been asked for. One that met conflicts or failed is tried again when the batch's jobs have
-- changed and none is left to run. Returns whether the job is queued or running.
function syncs.ensure(batch, is_idle)
  if not batch.sync_state or batch.sync_state == 'done' or batch.cancelled then return false end
  local key, job = keys.batch(batch.id), jobs.load(jobs.sync_id(batch.id))
  if job.state and not jobs.ENDED[job.state] then return true end
  if job.state == 'dead' and jobs.get(job.id, 'result_unrecorded') then
    -- The job died before it could record a result, so its last error is the result.
    jobs.write(job.id, { result_unrecorded = false })
    batch.sync_state = 'failed'
    metrics.count(1, 'syncs', 'failed')
    hash.write(key, { sync_state = 'failed', sync_changes = batch.changes or 0, sync_error = cjson.encode(job_errors.last(job.id)) })
  end
  local is_outdated = is_idle and redis.call('HGET', key, 'sync_changes') ~= (batch.changes or '0')
  if batch.sync_state ~= 'running' and not is_outdated then return false end

  batch.sync_state = 'running'
  hash.write(key, { sync_state = 'running', sync_error = false })
  jobs.write(job.id, { failed_attempts = false, crashes = false, errors = false, committed = false, landed = false, result_unrecorded = 1 })
  job_state.set(job, 'queued', { wait = { on = 'slot' } })
  return true
end
