-- Brings the jobs around one job into line with it. Doing so twice changes nothing, so anything may ask for it.
--- @include cancel
--- @include enqueue
--- @include locks

local function doom(id)
  write(key('job', id), { doomed = 1 })
  look_again(id)
end

-- What a job means to those that depend on it. One that is mending work which has landed still counts as done.
local function standing_of(job)
  if job.state == 'cancelled' then return 'cancelled' end
  if job.state == 'dead' then return 'stalled' end
  if ENDS[job.state] or job.commits then return 'done' end
  return is_stalled(job) and 'stalled' or 'open'
end

local function note_dependency(id, dependency, standing)
  if standing == 'cancelled' then write(key('job', id), { doomed = 1 }) end
  redis.call(standing == 'done' and 'SREM' or 'SADD', key('job', id, 'needs'), dependency)
  redis.call(standing == 'stalled' and 'SADD' or 'SREM', key('job', id, 'stalls'), dependency)
end

local function tell_dependents(job)
  local standing = standing_of(job)
  if standing == (job.told or 'open') then return end
  write(key('job', job.id), { told = standing })
  for _, id in ipairs(redis.call('ZRANGE', key('job', job.id, 'dependents'), 0, -1)) do
    note_dependency(id, job.id, standing)
    look_again(id)
  end
end

-- A stage starts when all lower ones have succeeded or been skipped. After a cancellation it never can.
local function keep_stages(job)
  local stages, barred = key('batch', job.batch_id, 'stages'), key('batch', job.batch_id, 'barred')
  if not ENDS[job.state] or job.state == 'dead' then return redis.call('ZADD', stages, job.stage, job.id) end
  if redis.call('ZREM', stages, job.id) == 0 then return end

  if job.state == 'cancelled' then
    for _, other in ipairs(redis.call('ZRANGE', barred, '(' .. job.stage, '+inf', 'BYSCORE')) do
      redis.call('ZREM', barred, other)
      doom(id_in(other))
    end
  end
  local lowest = lowest_open_stage(job.batch_id)
  for _, other in ipairs(redis.call('ZRANGE', barred, '-inf', lowest == math.huge and '+inf' or lowest, 'BYSCORE')) do
    redis.call('ZREM', barred, other)
    write(key('job', id_in(other)), { past_stage = 1 })
    look_again(id_in(other))
  end
end

-- Until a batch's canary is let go, it is the jobs that have started and not ended.
local function note_canary(job)
  local canaries = key('batch', job.batch_id, 'canaries')
  if ENDS[job.state] then
    redis.call('ZREM', canaries, job.id)
  elseif job.started_at and redis.call('HEXISTS', key('batch', job.batch_id), 'starts_left') == 1 then
    redis.call('ZADD', canaries, job.order, job.id)
  end
end

local function let_go(job)
  file_claims(job, nil)
  release_locks(job)
  -- A dead job may be retried, and will then want its children's answers.
  for _, child in ipairs(job.state ~= 'dead' and redis.call('SMEMBERS', key('job', job.id, 'children')) or {}) do
    doom(child)
  end
  if job.parent_id and redis.call('SREM', key('job', job.parent_id, 'children'), job.id) == 1 then look_again(job.parent_id) end
end

local function reconsider(job)
  local wait = obstacle_of(job)
  if wait and wait.on ~= 'children' then release_locks(job) end
  if job.state == 'running' then
    -- A job that it needs was reverted, so it must not land.
    if not wait or wait.on ~= 'dependency' then return end
    tell_worker(job)
  elseif not wait then
    if not job.held or job.waiting_on == 'slot' then return end
  elseif wait.on == job.waiting_on and wait.held == job.held then
    return
  end
  move(job, 'queued', { wait = wait or turn_of(job) })
end

local function advance(id)
  local job = load_job(id)
  if not job then return end
  if job.doomed then
    write(key('job', id), { doomed = false })
    if job.state ~= 'cancelled' and cancel_job(job) then return end
  end

  if ENDS[job.state] then
    let_go(job)
  elseif not job.committed then
    reconsider(job)
  end
  if job.is_member then
    tell_dependents(job)
    keep_stages(job)
    note_canary(job)
    touched_batches[job.batch_id] = true
  end
end
