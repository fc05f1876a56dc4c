--- @include move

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

-- Whether a batch lets this job start now, given a slot.
local function may_start(batch, job)
  if batch.paused or batch.cancelled then return false end
  if batch.max_concurrent and tonumber(batch.running or 0) >= tonumber(batch.max_concurrent) then return false end
  return job.started_at or job.parent_id or tonumber(batch.starts_left or 1) > 0
end

local function first_in(batch, line)
  local found = redis.call('ZRANGE', key('batch', batch.id, line), 0, 0, 'WITHSCORES')
  return found[1] and { seat = found[1], rank = tonumber(found[2]) }
end

--[[
  A batch keeps only enough tickets in BullMQ to fill the slots once, and issues another as each is used. So batches
  of one priority take turns, a small one is never stuck behind a huge one, and pausing or capping one is cheap.
]]
local function hand_out_tickets(batch)
  if batch.paused or batch.cancelled then return end
  local slots = tonumber(redis.call('HGET', key('limits'), 'max_concurrent') or 1)
  local room = math.min(slots, (batch.max_concurrent or math.huge) - (batch.running or 0))
  while true do
    local begun, fresh = first_in(batch, 'begun'), tonumber(batch.starts_left or 1) > 0 and first_in(batch, 'fresh')
    local next = fresh and (not begun or fresh.rank < begun.rank) and fresh or begun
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
  if count_in(batch.id, 'succeeded') == 0 then return false end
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
  if state ~= 'running' then write(key('batch', batch.id), { paused = false }) end
  if state == 'succeeded' or state == 'cancelled' then
    redis.call('ZADD', key('finished'), now, batch.id)
  else
    redis.call('ZREM', key('finished'), batch.id)
  end
  emit('batch.' .. state, nil, batch.id)
end

-- Brings a batch's state into line with its jobs', once nothing more is to follow from their last changes.
local function settle_batch(batch)
  set_state(batch, state_of(batch))
  if batch.starts_left == '0' and not batch.paused and not batch.cancelled then
    local is_canary_over = redis.call('EXISTS', key('batch', batch.id, 'canaries')) == 0
    if is_canary_over and count_able(batch.id) > 0 then pause_batch(batch.id, 'canary') end
  end
end
