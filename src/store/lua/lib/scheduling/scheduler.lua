-- Decides what a queued job waits for. A wait has the form that job_state.set() takes.
--- @include jobs/job-state
--- @include scheduling/dependencies
--- @include scheduling/dispatcher
--- @include scheduling/scope-locks
--- @include scheduling/stages
--- @include scheduling/windows
local scheduler = {}

-- Returns the job's wait for other jobs, or nil if none is in its way. It also updates the job's scope locks to match.
function scheduler.blocking_wait(job)
  local stage_wait = stages.wait_of(job)
  if stage_wait then return stage_wait end

  if dependencies.has_unmet(job) then
    -- The job keeps its place in the queue for its scope, unless a dead dependency means that it may never run.
    scope_locks.set_status(job, not dependencies.has_dead(job) and 'waiting' or nil)
    return { on = 'dependency', set = keys.BLOCKED_JOBS }
  end

  if job.branch_digest and job.scope_lock_status ~= 'granted' then
    local blocker = scope_locks.find_blocker(job)
    scope_locks.set_status(job, blocker and 'waiting' or 'granted')
    if blocker then return { on = 'scope', set = keys.job(blocker, 'waiters'), score = 0 } end
  end

  if redis.call('EXISTS', keys.job(job.id, 'children')) == 1 then return { on = 'children', set = keys.BLOCKED_JOBS } end
end

-- Returns the wait of a job that no other job blocks. A job in a batch waits for scheduling/dispatcher.lua.
function scheduler.ready_wait(job)
  local window_wait = windows.wait_of(job)
  if window_wait then return window_wait end
  -- The public name of this wait is `schedule`, although no schedule is involved.
  if job.run_at and tonumber(job.run_at) > now then return { on = 'schedule', wake_at = job.run_at } end
  if not job.batch_id or job.is_final_verify then return { on = 'slot' } end
  return { on = 'slot', set = keys.batch(job.batch_id, dispatcher.ready_set_of(job)) }
end

-- Queues a job. `options` are those of job_state.set(), but `options.wait` applies only if no other job is in the way.
function scheduler.enqueue(job, options)
  job_state.assert_legal(job, 'queued')
  local requested = options.wait and (options.wait.wake_at or options.wait.queues) and options.wait
  options.wait = scheduler.blocking_wait(job) or requested or scheduler.ready_wait(job)
  job_state.set(job, 'queued', options)
end
