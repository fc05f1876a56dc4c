-- Propagates a job's state to its dependents, children, stage and locks. It is idempotent, so any code may ask for it.
--- @include scheduling/canary
--- @include scheduling/named-locks
local reconciler = {}

local function release_ended_job(job)
  scope_locks.set_status(job, nil)
  named_locks.release(job)
  -- A dead job keeps its children, because it needs their results if it is retried. Every parent has a `root_id`.
  if job.root_id and job.state ~= 'dead' then
    for _, child in ipairs(redis.call('SMEMBERS', keys.job(job.id, 'children'))) do
      changes.request_cancel(child)
    end
  end
  if job.parent_id and redis.call('SREM', keys.job(job.parent_id, 'children'), job.id) == 1 then
    changes.mark_dirty(job.parent_id)
  end
end

-- Requeues a queued or running job if what it must wait for has changed.
local function update_wait(job)
  local wait = scheduler.blocking_wait(job)
  if wait and wait.on ~= 'children' then named_locks.release(job) end
  if job.state == 'running' then
    -- A running job stops only if one of its dependencies was reverted, because then it must not land.
    if not wait or wait.on ~= 'dependency' then return end
    job_state.notify_worker(job)
  elseif not wait then
    if not job.wait_set or job.waiting_on == 'slot' then return end
  elseif wait.on == job.waiting_on and wait.set == job.wait_set then
    return
  end
  job_state.set(job, 'queued', { wait = wait or scheduler.ready_wait(job) })
end

local function reconcile_job(id)
  local job = jobs.load(id)
  if not job then return end
  if job.cancel_requested then
    jobs.write(id, { cancel_requested = false })
    if job.state ~= 'cancelled' and job_state.cancel(job) then return end
  end

  if jobs.ENDED[job.state] then
    release_ended_job(job)
  elseif not job.committed then
    update_wait(job)
  end
  if job.is_member then
    dependencies.report_status(job)
    stages.update(job)
    canary.update_members(job)
    changes.dirty_batches[job.batch_id] = true
  end
end

-- Each of these handles the next page of a long list of jobs. See changes.continue_later().
local CONTINUATIONS = {
  dependents = dependencies.update_dependents,
  job = reconcile_job,
  scope_waiters = scope_locks.wake_waiters,
  stage = stages.open,
  window = windows.wake_waiters,
}

-- Handles one item of the reconcile queue: a job's id, or a continuation as a JSON array.
function reconciler.run(item)
  if item:sub(1, 1) ~= '[' then return reconcile_job(item) end
  local continuation = cjson.decode(item)
  CONTINUATIONS[continuation[1]](unpack(continuation, 2))
end
