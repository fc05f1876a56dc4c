--- @include enqueue

local function load_batch(id)
  local batch = read(key('batch', id), 'state', 'cancelled', 'paused', 'starts_left', 'max_concurrent', 'running',
    'changes', 'checked', 'check_error')
  batch.id = id
  return batch.state and batch
end

local function pause_batch(id, why)
  write(key('batch', id), { paused = why })
  emit('batch.paused', nil, id, cjson.encode({ by = why }))
end

local function resume_batch(batch)
  if not batch.paused then return end
  batch.paused = nil
  write(key('batch', batch.id), { paused = false })
  emit('batch.resumed', nil, batch.id)
end

-- The lines that its jobs may start from now. A job that is landing cannot be stopped, so it must be let finish.
local function open_lines(batch)
  if batch.paused or batch.cancelled then return { 'landing' } end
  return { 'landing', 'begun', tonumber(batch.starts_left or 1) > 0 and 'fresh' or nil }
end

-- Whether a batch lets this job start now, given a slot.
local function may_start(batch, job)
  if batch.max_concurrent and tonumber(batch.running or 0) >= tonumber(batch.max_concurrent) then return false end
  for _, line in ipairs(open_lines(batch)) do
    if line == line_of(job) then return true end
  end
  return false
end

local function next_in_line(batch)
  local best
  for _, line in ipairs(open_lines(batch)) do
    local first = redis.call('ZRANGE', key('batch', batch.id, line), 0, 0, 'WITHSCORES')
    if first[1] and (not best or tonumber(first[2]) < best.rank) then best = { seat = first[1], rank = tonumber(first[2]) } end
  end
  return best
end

--[[
  A batch keeps only enough tickets in BullMQ to fill the slots once, and issues another as each is used. So batches
  of one priority take turns, a small one is never stuck behind a huge one, and pausing or capping one is cheap.
]]
local function hand_out_tickets(batch)
  local slots = tonumber(redis.call('HGET', key('limits'), 'max_concurrent') or 1)
  local room = math.min(slots, (batch.max_concurrent or math.huge) - (batch.running or 0))
  while true do
    local next = next_in_line(batch)
    if not next or redis.call('ZCOUNT', key('batch', batch.id, 'ticketed'), '-inf', next.rank) >= room then return end
    local job = load_job(id_in(next.seat))
    redis.call('ZREM', job.held, next.seat)
    write(key('job', job.id), { held = false })
    give_ticket(job, true)
  end
end

-- Its queued jobs, less those that wait for others of its own. If none is running either, those wait for the dead.
local function count_able(id)
  local waiting = read(key('batch', id, 'waiting'), 'dependency', 'stage')
  return count_in(id, 'queued') - (waiting.dependency or 0) - (waiting.stage or 0)
end

local function check_id(batch_id)
  return (batch_id:gsub('^batch', 'check'))
end

-- `final_verify` is run by a hidden job, once more whenever the batch's jobs have changed. Returns whether it is open.
local function keep_check(batch)
  local check = load_job(check_id(batch.id))
  if not check then return false end
  if check.state and not ENDS[check.state] then return true end
  if check.state == 'dead' and redis.call('HDEL', key('job', check.id), 'owes_verdict') == 1 then
    local errors = cjson.decode(redis.call('HGET', key('job', check.id), 'errors'))
    batch.checked, batch.check_error = batch.changes, cjson.encode(errors[#errors])
    write(key('batch', batch.id), { checked = batch.checked, check_error = batch.check_error })
  end
  if batch.checked == batch.changes then return false end

  batch.check_error = nil
  write(key('batch', batch.id), { check_error = false })
  if count_in(batch.id, 'succeeded') + redis.call('ZCARD', key('batch', batch.id, 'landed')) == 0 then return false end
  write(key('job', check.id), { failed_attempts = false, crashes = false, errors = false, owes_verdict = 1 })
  move(check, 'queued', { wait = { on = 'slot' } })
  emit('batch.verifying', nil, batch.id)
  return true
end

local function state_of(batch)
  local id = batch.id
  if count_in(id, 'running') > 0 or count_able(id) > 0 then return 'running' end
  if batch.cancelled then return count_in(id, 'queued') > 0 and 'running' or 'cancelled' end
  if count_in(id, 'cancelled') == count_in(id, 'all') then return 'cancelled' end
  if keep_check(batch) then return 'running' end
  return (count_in(id, 'dead') > 0 or batch.check_error) and 'incomplete' or 'succeeded'
end

local function set_state(batch, state)
  if state == batch.state then return end
  write(key('batch', batch.id), { state = state, ended_at = state ~= 'running' and now })
  -- A pause that was asked for still holds for the jobs that are retried.
  if state ~= 'running' and not (state == 'incomplete' and batch.paused == 'user') then
    write(key('batch', batch.id), { paused = false })
  end
  if state == 'succeeded' or state == 'cancelled' then
    redis.call('ZADD', key('finished'), now, batch.id)
  else
    redis.call('ZREM', key('finished'), batch.id)
  end
  emit('batch.' .. state, nil, batch.id)
end

-- Whether every job of the canary has started, and has ended or waits for other jobs, which may be ones that cannot start.
local function is_canary_over(batch)
  if batch.starts_left ~= '0' then return false end
  local canaries = key('batch', batch.id, 'canaries')
  for rank = 0, redis.call('ZCARD', canaries) - 1 do
    local job = load_job(redis.call('ZRANGE', canaries, rank, rank)[1])
    if not (job.held and (job.waiting_on == 'dependency' or job.waiting_on == 'scope')) then return false end
  end
  return true
end

-- A job of the canary that is retried runs again, and the rest still wait.
local function keep_canary(batch)
  if not is_canary_over(batch) then
    if batch.paused == 'canary' then resume_batch(batch) end
  elseif not batch.paused and not batch.cancelled and count_able(batch.id) > 0 then
    batch.paused = 'canary'
    pause_batch(batch.id, 'canary')
  end
end

-- Brings a batch's state into line with its jobs', once nothing more is to follow from their last changes.
local function settle_batch(batch)
  keep_canary(batch)
  set_state(batch, state_of(batch))
end
