--- @include counts
--- @include events
--- @include job
--- @include letters
--- @include rooms
--- @include trail

-- What this script has done that must be followed up. lib/conclude.lua does so.
local agenda, ticketed, voided, touched_batches = {}, {}, {}, {}

local function look_again(id)
  agenda[#agenda + 1] = id
end

local function owners_of(job)
  return job.system and { 'system' } or { 'all', job.parent_id or job.batch_id }
end

local function reindex(job, state)
  for _, owner in ipairs(owners_of(job)) do
    if job.state then
      redis.call('ZREM', key('index', owner, job.state), job.id)
    else
      redis.call('ZADD', key('index', owner, 'all'), job.seq, job.id)
    end
    redis.call('ZADD', key('index', owner, state), job.seq, job.id)
  end
end

-- Adds the time since its last move to what it was doing. Whatever follows a timed wait is a wait for a slot.
local function clock_out(job, is_claimed)
  local since, doing = tonumber(job.moved_at), job.state == 'running' and 'running' or job.waiting_on
  if not since or not doing then return end
  if job.wake_at and tonumber(job.wake_at) < now then
    redis.call('HINCRBY', key('job', job.id), 'ms_' .. doing, math.max(0, job.wake_at - since))
    since, doing = math.max(since, tonumber(job.wake_at)), 'slot'
  end
  redis.call('HINCRBY', key('job', job.id), 'ms_' .. doing, now - since)
  if is_claimed and not job.system then observe(doing == 'slot' and now - since or 0, 'queue_wait') end
end

local function leave(job, is_claimed)
  clock_out(job, is_claimed)
  if job.waiting_on then redis.call('ZREM', key('waiting', job.waiting_on), job.id) end
  if job.state == 'running' then
    redis.call('SREM', key('worker', job.worker, 'jobs'), job.id)
    if job.batch_id then tally(key('batch', job.batch_id), 'running', -1) end
  elseif job.state == 'queued' then
    if job.is_member then tally(key('batch', job.batch_id, 'waiting'), job.waiting_on, -1) end
    if job.held then redis.call('ZREM', job.held, seat(job)) end
    leave_rooms(job, decode(job.rooms, {}))
    local ticket = ticket_for(job)
    if ticket and job.waiting_on == 'slot' then
      tally(key('lanes'), job.lane, -1)
      if job.batch_id then redis.call('ZREM', key('batch', job.batch_id, 'ticketed'), job.id) end
    end
    if not is_claimed then voided[#voided + 1] = ticket end
  elseif job.letter then
    voided[#voided + 1] = ticket_for(job)
    remove_letter(job)
  end
end

-- Each model's jobs that wait only for a slot are counted, so that the gate knows when another model could use one.
local function give_ticket(job, for_a_slot)
  ticketed[#ticketed + 1] = job.id
  if not for_a_slot then return end
  tally(key('lanes'), job.lane, 1)
  if job.batch_id then redis.call('ZADD', key('batch', job.batch_id, 'ticketed'), job.rank, job.id) end
end

local function enter(job, state, wait)
  if state == 'running' and job.batch_id then tally(key('batch', job.batch_id), 'running', 1) end
  if state == 'dead' and not job.parent_id and not job.system then
    file_letter(job)
    ticketed[#ticketed + 1] = job.id
  end
  if state ~= 'queued' then return end
  -- Scored by when the wait turns into a wait for a slot.
  redis.call('ZADD', key('waiting', wait.on), wait.wake_at or '+inf', job.id)
  if job.is_member then tally(key('batch', job.batch_id, 'waiting'), wait.on, 1) end
  if wait.held then
    redis.call('ZADD', wait.held, wait.score or job.rank, seat(job))
  elseif not wait.rooms then
    give_ticket(job, wait.on == 'slot')
  end
end

local function count_ending(job, state)
  count(1, 'jobs_finished', state)
  if job.state == 'running' then observe(now - job.started_at, 'job_duration', state) end
  if not job.schedule then return end
  write(key('job', job.id), { schedule = false })
  redis.call('SREM', key('schedule', job.schedule, 'active'), job.id)
  local is_counted = not job.parent_id and redis.call('SISMEMBER', key('schedules'), job.schedule) == 1
  if is_counted then redis.call('HINCRBY', key('schedule', job.schedule), state, 1) end
end

--[[
  The only way that a job changes state. It keeps every index and the event stream in step, and ends the present
  attempt's ownership by moving the fence on. `job` is as load_job has just given it.

  change.wait   for a queued job: { on, detail } and at most one of
                wake_at  it gets a ticket for that time
                rooms    it waits in them; see rooms.lua
                held     it waits in this sorted set, by `score` or its rank, until something looks at it again
  change.event  the event's type, if not 'job.<state>'
  change.data   the event's data as JSON text
]]
local function move(job, state, change)
  local id, wait = job.id, change.wait or {}
  leave(job, state == 'running')
  reindex(job, state)
  write(key('job', id), {
    state = state,
    moved_at = now,
    trail = trail_with(job.is_member and (job.trail or ''), wait.on or state, wait.wake_at),
    worker = false,
    waiting_on = wait.on or false,
    waiting_detail = wait.detail or false,
    wake_at = wait.wake_at or false,
    held = wait.held or false,
    rooms = wait.rooms and cjson.encode(enter_rooms(job, wait.rooms)) or false,
    ended_at = ENDS[state] and now or false,
  })
  if state ~= 'running' then redis.call('HINCRBY', key('job', id), 'fence', 1) end
  enter(job, state, wait)

  if ENDS[state] or ENDS[job.state] then look_again(id) end
  if job.batch_id then touched_batches[job.batch_id] = true end
  if job.system then return end

  if ENDS[state] then count_ending(job, state) end
  if ENDS[state] and job.is_member then redis.call('HINCRBY', key('batch', job.batch_id), 'changes', 1) end
  if not job.batch_id and not job.parent_id then
    if ENDS[state] and state ~= 'dead' then
      redis.call('ZADD', key('finished'), now, id)
    elseif ENDS[job.state] then
      redis.call('ZREM', key('finished'), id)
    end
  end
  emit(change.event or 'job.' .. state, id, job.batch_id, change.data or wait.on and cjson.encode({ waiting_on = wait.on }))
end

-- For a move that the job's worker did not ask for, so that it stops without waiting for its next heartbeat.
local function tell_worker(job)
  if job.state == 'running' then redis.call('PUBLISH', key('worker', job.worker, 'revoked'), job.id) end
end
