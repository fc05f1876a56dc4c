--- @include counts
--- @include sums

local BLOCKERS_NAMED = 100

local function some_of(set)
  local ids = redis.call('SRANDMEMBER', set, BLOCKERS_NAMED)
  table.sort(ids)
  return ids
end

local function blockers_of(job)
  if job.state ~= 'queued' then return nil end
  if job.waiting_on == 'dependency' then return some_of(key('job', job.id, 'needs')) end
  if job.waiting_on == 'children' then return some_of(key('job', job.id, 'children')) end
  if job.waiting_on == 'stage' then
    return redis.call('ZRANGE', key('batch', job.batch_id, 'stages'), '-inf', '(' .. job.stage, 'BYSCORE', 'LIMIT', 0, BLOCKERS_NAMED)
  end
  if job.waiting_on ~= 'scope' then return nil end
  if job.held then return { job.held:match(':(job_%w+):waiters$') } end
  local holders, seen = {}, {}
  for _, lock in ipairs(decode(job.locks, {})) do
    local holder = redis.call('HGET', key('locks'), lock)
    if holder and not seen[holder] then holders[#holders + 1], seen[holder] = holder, true end
  end
  return holders
end

local function is_paused(job)
  if redis.call('HEXISTS', key('limits'), 'paused') == 1 then return true end
  local batch = job.batch_id and read(key('batch', job.batch_id), 'paused', 'starts_left') or {}
  return batch.paused or batch.starts_left == '0' and not job.started_at and not job.parent_id
end

-- A job's hash, with what it waits on as of now.
local function job_record(id)
  post_sums(key('job', id))
  local job = read_all(key('job', id))
  if not job.state then return nil end
  job.id, job.claims, job.trail = id, nil, nil

  for _, room in ipairs(job.waiting_on ~= 'scope' and decode(job.rooms) or {}) do
    job.wake_at = math.min(job.wake_at or math.huge, math.max(now, redis.call('ZSCORE', key('rooms'), room) or now))
  end
  if not job.rooms and job.wake_at and tonumber(job.wake_at) <= now then
    job.waiting_on, job.waiting_detail, job.wake_at = 'slot', nil, nil
  end
  if job.waiting_on == 'slot' and is_paused(job) then job.waiting_on = 'paused' end
  if job.waiting_on == 'schedule' and job.held then job.wake_at = redis.call('HGET', key('schedule', job.schedule), 'next_at') or nil end
  job.blocked_by = blockers_of(job)
  if job.root_id == id then job.family = read_all(key('job', id, 'family')) end
  return job
end

local function batch_record(id)
  local batch = read_all(key('batch', id))
  if not batch.state then return nil end
  batch.id, batch.counts, batch.waiting = id, {}, read_all(key('batch', id, 'waiting'))
  for _, state in ipairs(args.states) do
    batch.counts[state] = count_in(id, state)
  end
  if batch.paused or redis.call('HEXISTS', key('limits'), 'paused') == 1 then
    batch.waiting.paused, batch.waiting.slot = batch.waiting.slot, nil
  elseif batch.starts_left == '0' then
    local unstarted = redis.call('ZCARD', key('batch', id, 'fresh'))
    local others = (batch.waiting.slot or 0) - unstarted
    batch.waiting.paused, batch.waiting.slot = unstarted > 0 and unstarted or nil, others > 0 and others or nil
  end
  batch.check_state = redis.call('HGET', key('job', (id:gsub('^batch', 'check'))), 'state') or nil
  return batch
end

local function record(id)
  if id:find('^batch_') then return batch_record(id) end
  return job_record(id)
end
