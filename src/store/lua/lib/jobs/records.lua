-- Reads whole jobs and batches for the caller of a script. Their fields keep their stored names.
--- @include core/constants
--- @include core/increments
--- @include core/json
--- @include jobs/job-counts
--- @include jobs/jobs
local records = {}

local STORED = constants.STORED_JOB_FIELDS
local MAX_BLOCKERS = 100

local function sample_of(set)
  local ids = redis.call('SRANDMEMBER', set, MAX_BLOCKERS)
  table.sort(ids)
  return ids
end

-- Returns the ids of the jobs that a queued job waits for, or nil if it waits for none.
local function blockers_of(job)
  if job.waiting_on == 'dependency' then return sample_of(keys.job(job.id, keys.UNMET_DEPENDENCIES)) end
  if job.waiting_on == 'children' then return sample_of(keys.job(job.id, 'children')) end
  if job.waiting_on == 'stage' then
    local unfinished = keys.batch(job.batch_id, 'stages')
    return redis.call('ZRANGE', unfinished, '-inf', '(' .. job.stage, 'BYSCORE', 'LIMIT', 0, MAX_BLOCKERS)
  end
  if job.waiting_on ~= 'scope' then return nil end
  if job[STORED.wait_set] then return { job[STORED.wait_set]:match(':(job_%w+):waiters$') } end
  local holders, seen = {}, {}
  for _, lock in ipairs(json.decode_or(job.locks, {})) do
    local holder = redis.call('HGET', keys.LOCKS, lock)
    if holder and not seen[holder] then holders[#holders + 1], seen[holder] = holder, true end
  end
  return holders
end

local function is_fleet_paused()
  return redis.call('HEXISTS', keys.LIMITS, 'paused') == 1
end

local function is_paused(job)
  if is_fleet_paused() then return true end
  local batch = job.batch_id and hash.read(keys.batch(job.batch_id), 'paused', 'starts_left') or {}
  return batch.paused or batch.starts_left == '0' and (not job.started_at or job.awaits_canary) and not job.parent_id
end

-- Replaces the stored wait with the current one. A timed wait may have ended, and a pause is not written to each job.
local function refresh_wait(job)
  local queue_names = json.decode_or(job[STORED.wait_queues])
  for _, name in ipairs(job.waiting_on ~= 'scope' and queue_names or {}) do
    local wake_at = redis.call('ZSCORE', keys.WAIT_QUEUE_WAKE_TIMES, name) or now
    job.wake_at = math.min(job.wake_at or math.huge, math.max(now, wake_at))
  end
  if not queue_names and job.wake_at and tonumber(job.wake_at) <= now then
    job.waiting_on, job.waiting_detail, job.wake_at = 'slot', nil, nil
  end
  if job.waiting_on == 'slot' and is_paused(job) then job.waiting_on = 'paused' end
  if job.waiting_on == 'schedule' and job[STORED.wait_set] then
    job.wake_at = redis.call('HGET', keys.schedule(job.schedule), 'next_at') or nil
  end
end

-- Returns a job's hash, with what the job waits on now.
function records.job(id)
  increments.flush(keys.job(id))
  local job = hash.read_all(keys.job(id))
  if not job.state then return nil end
  job.id, job[STORED.scope_locks], job[STORED.state_history] = id, nil, nil
  if job.instructions_key then job.instructions = redis.call('HGET', keys.batch(job.batch_id, 'texts'), job.instructions_key) end
  if job.waiting_on then refresh_wait(job) end
  if job.state == 'queued' then job.blocked_by = blockers_of(job) end
  if job.root_id == id then job.tree_usage = hash.read_all(keys.job(id, keys.TREE_USAGE)) end
  return job
end

local function batch_record(id)
  local batch = hash.read_all(keys.batch(id))
  if not batch.state then return nil end
  batch.id, batch.counts, batch.waiting = id, {}, hash.read_all(keys.batch(id, 'waiting'))
  for _, state in ipairs(constants.JOB_STATES) do
    batch.counts[state] = job_counts.in_state(id, state)
  end
  if batch.paused or is_fleet_paused() then
    batch.waiting.paused, batch.waiting.slot = batch.waiting.slot, nil
  elseif batch.starts_left == '0' then
    local unstarted = redis.call('ZCARD', keys.batch(id, keys.READY_NEW))
    local others = (batch.waiting.slot or 0) - unstarted
    batch.waiting.paused, batch.waiting.slot = unstarted > 0 and unstarted or nil, others > 0 and others or nil
  end
  local final_verify = jobs.read(jobs.final_verify_id(id), 'state', 'waiting_detail')
  batch.final_verify_state = final_verify.state
  local branch_wait = batch.branch_check_for == batch.changes and batch.branch_wait or nil
  local sync_wait = batch.sync_state == 'running' and jobs.get(jobs.sync_id(id), 'waiting_detail')
  if batch.state == 'running' then batch.waiting_detail = sync_wait or final_verify.waiting_detail or branch_wait end
  return batch
end

function records.job_or_batch(id)
  if id:find('^batch_') then return batch_record(id) end
  return records.job(id)
end
