-- Changes a job's state. No other code writes the `state` field. src/jobs/states.ts lists the legal transitions.
--- @include core/constants
--- @include core/events
--- @include core/json
--- @include core/metrics
--- @include jobs/changes
--- @include jobs/dead-letters
--- @include jobs/job-results
--- @include jobs/queue-entries
--- @include jobs/state-history
--- @include scheduling/pauses
--- @include scheduling/wait-queues
local job_state = {}

local ENDED = jobs.ENDED
local NONE = {}
-- Redis is slow to format numbers, so this one is formatted once.
local NOW_TEXT = string.format('%d', now)

-- Returns the owners of the indexes that list this job.
function job_state.index_owners(job)
  return job.is_final_verify and { keys.FINAL_VERIFY_OWNER } or { 'all', job.parent_id or job.batch_id }
end

local function update_indexes(job, state)
  if job.state == state then return end
  local owners = job_state.index_owners(job)
  for i = 1, #owners do
    local owner = owners[i]
    if job.state then
      redis.call('ZREM', keys.index(owner, job.state), job.id)
    else
      redis.call('ZADD', keys.index(owner, 'all'), job.seq, job.id)
    end
    redis.call('ZADD', keys.index(owner, state), job.seq, job.id)
  end
end

-- Adds the time since the job's last transition to its total for that activity.
-- Time after the end of a timed wait counts as waiting for a slot, apart from the `paused_ms` of it that pauses took.
local function record_elapsed_time(job, is_claimed, paused_ms)
  local since, activity = tonumber(job.moved_at), job.state == 'running' and 'running' or job.waiting_on
  if not since or not activity then return end
  if job.wake_at and tonumber(job.wake_at) < now then
    redis.call('HINCRBY', keys.job(job.id), 'ms_' .. activity, math.max(0, job.wake_at - since))
    since, activity = math.max(since, tonumber(job.wake_at)), 'slot'
  end
  local ms = now - since - paused_ms
  redis.call('HINCRBY', keys.job(job.id), 'ms_' .. activity, ms)
  if paused_ms > 0 then redis.call('HINCRBY', keys.job(job.id), 'ms_paused', paused_ms) end
  if is_claimed and not job.is_final_verify then metrics.observe(activity == 'slot' and ms or 0, 'queue_wait') end
end

local function leave_old_state(job, is_claimed)
  if job.waiting_on then redis.call('ZREM', keys.waiting(job.waiting_on), job.id) end
  if job.state == 'running' then
    redis.call('SREM', keys.worker(job.worker, 'jobs'), job.id)
    if job.batch_id then hash.add_count(keys.batch(job.batch_id), 'running', '-1') end
  elseif job.state == 'queued' then
    if job.is_member then hash.add_count(keys.batch(job.batch_id, 'waiting'), job.waiting_on, '-1') end
    if job.wait_set then redis.call('ZREM', job.wait_set, jobs.sort_member(job)) end
    if job.wait_queues then wait_queues.leave(job, cjson.decode(job.wait_queues)) end
    local entry = queue_entries.of(job)
    if entry and job.waiting_on == 'slot' then queue_entries.uncount_dispatched(job) end
    if entry and not is_claimed then table.insert(changes.entries_to_remove, entry) end
  elseif job.state == 'succeeded' then
    job_results.remove(job, job_state.index_owners(job))
  elseif job.dead_reason then
    table.insert(changes.entries_to_remove, queue_entries.of(job))
    dead_letters.remove(job)
  end
end

local function enter_new_state(job, state, wait)
  if state == 'running' and job.batch_id then hash.add_count(keys.batch(job.batch_id), 'running', '1') end
  if state == 'succeeded' and not job.is_final_verify then job_results.add(job, job_state.index_owners(job)) end
  if state == 'dead' and not job.parent_id and not job.is_final_verify then
    dead_letters.add(job)
    changes.add_entry(job.id)
  end
  if state ~= 'queued' then return end
  -- The score is the time at which the wait becomes a wait for a slot.
  redis.call('ZADD', keys.waiting(wait.on), wait.wake_at or '+inf', job.id)
  if job.is_member then hash.add_count(keys.batch(job.batch_id, 'waiting'), wait.on, '1') end
  if wait.set then
    redis.call('ZADD', wait.set, wait.score or job.rank, jobs.sort_member(job))
  elseif not wait.queues then
    changes.add_entry(job.id)
    if wait.on == 'slot' then queue_entries.count_dispatched(job) end
  end
end

local function count_ended_job(job, state)
  metrics.count(1, 'jobs_finished', state)
  if job.state == 'running' then metrics.observe(now - job.started_at, 'job_duration', state) end
  if job.is_member then redis.call('HINCRBY', keys.batch(job.batch_id), 'changes', '1') end
  if not job.schedule then return end
  jobs.write(job.id, { schedule = false })
  redis.call('SREM', keys.schedule(job.schedule, 'active'), job.id)
  local is_counted = not job.parent_id and redis.call('SISMEMBER', keys.of('schedules'), job.schedule) == 1
  if is_counted then redis.call('HINCRBY', keys.schedule(job.schedule), state, '1') end
end

-- A job that has no batch and no parent expires by itself. A dead job never expires.
local function update_expiry(job, state)
  if job.batch_id or job.parent_id then return end
  if ENDED[state] and state ~= 'dead' then
    redis.call('ZADD', keys.FINISHED, now, job.id)
  elseif ENDED[job.state] then
    redis.call('ZREM', keys.FINISHED, job.id)
  end
end

-- Raises an error unless the job may go to `state`. Code that writes before it calls `set` calls this first.
function job_state.assert_legal(job, state)
  local from = job.state or 'new'
  if constants.TRANSITIONS[from][state] then return end
  error('Illegal state transition for ' .. job.id .. ': ' .. from .. ' -> ' .. tostring(state), 0)
end

--[[
  Moves a job to `state`, and updates every index and the event stream. Any state but 'running' also raises the fence,
  which ends the current attempt's ownership. `job` must come fresh from jobs.load().

  options.wait   for a queued job: { on, detail } and at most one of
                   wake_at  the job gets a BullMQ entry that is delayed until this time
                   queues   the job waits in these wait queues (see scheduling/wait-queues.lua)
                   set      the job waits in this sorted set, by `score` or else its rank, until other code moves it
  options.event  the event's type, if it is not 'job.<state>'
  options.data   the event's data, as JSON text
  options.fields other fields of the job, to set in the same write
  options.before the job as it was loaded earlier, if the caller has since changed its order, priority or model
]]
function job_state.set(job, state, options)
  job_state.assert_legal(job, state)
  local id, wait = job.id, options.wait or NONE
  local before = options.before or job
  local job_pauses, paused_ms = pauses.of(before)
  local history = job.is_member and state_history.with_pauses(job.state_history or '', job_pauses)
  record_elapsed_time(before, state == 'running', paused_ms)
  leave_old_state(before, state == 'running')
  update_indexes(job, state)
  -- `job.field and false` removes a field only if the job has it.
  local fields = {
    state = state,
    moved_at = NOW_TEXT,
    state_history = state_history.append(history, wait.on or state, wait.wake_at),
    fence = state ~= 'running' and (job.fence or 0) + 1 or nil,
    worker = job.worker and false,
    waiting_on = wait.on or job.waiting_on and false,
    waiting_detail = wait.detail or job.waiting_on and false,
    wake_at = wait.wake_at or job.wake_at and false,
    wait_set = wait.set or job.wait_set and false,
    wait_queues = wait.queues and cjson.encode(wait_queues.enter(job, wait.queues)) or job.wait_queues and false,
    ended_at = ENDED[state] and NOW_TEXT or ENDED[job.state] and false,
  }
  for name, value in pairs(options.fields or NONE) do
    fields[name] = value
  end
  jobs.write(id, fields)
  enter_new_state(job, state, wait)

  if ENDED[state] or ENDED[job.state] then changes.mark_dirty(id) end
  if job.batch_id then changes.dirty_batches[job.batch_id] = true end
  if job.is_final_verify then return end

  if ENDED[state] then count_ended_job(job, state) end
  update_expiry(job, state)
  local data = options.data or wait.on and cjson.encode({ waiting_on = wait.on })
  events.emit(options.event or 'job.' .. state, id, job.batch_id, data)
end

-- Tells a running job's worker that it has lost the job, so that it stops before its next heartbeat.
function job_state.notify_worker(job)
  if job.state == 'running' then script.on_commit('PUBLISH', keys.worker(job.worker, 'revoked'), job.id) end
end

-- Cancels a job, and returns false if it is too late for that. Reconciling it then cancels its children and dependents.
function job_state.cancel(job)
  if job.state == 'cancelled' then return true end
  if job.committed or job.commits or job.state == 'succeeded' or job.state == 'skipped' then return false end
  job_state.set(job, 'cancelled', {})
  job_state.notify_worker(job)
  return true
end
