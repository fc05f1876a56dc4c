--- @include batch
--- @include events
--- @include rooms

local ENDS = { succeeded = true, dead = true, cancelled = true, skipped = true }

-- Lower goes first: by priority, and then a started job before a new one. The gate ranks calls the same way.
local function rank_of(job)
  return -2 * job.priority + (job.turns and 0 or 1)
end

-- What BullMQ needs to dispatch a queued job, or nil if something other than time and a slot is in its way.
local function ticket_for(id)
  local job = read(key('job', id), 'state', 'fence', 'priority', 'turns', 'wake_at', 'rooms')
  if job.state ~= 'queued' or job.rooms then return nil end
  return { id = id, fence = tonumber(job.fence), rank = rank_of(job), delay = math.max(0, (job.wake_at or 0) - now) }
end

local function reindex(job, state)
  for _, owner in ipairs({ 'all', job.batch_id }) do
    if job.state then
      redis.call('ZREM', key('index', owner, job.state), job.id)
    else
      redis.call('ZADD', key('index', owner, 'all'), job.seq, job.id)
    end
    redis.call('ZADD', key('index', owner, state), job.seq, job.id)
  end
end

-- Counts each model's jobs that wait only for a slot, so that the gate knows when another model could use one.
local function count_ready(lane, change)
  if redis.call('HINCRBY', key('lanes'), lane, change) == 0 then redis.call('HDEL', key('lanes'), lane) end
end

--[[
  The only way that a job changes state. It keeps every index, its batch and the event stream in step, and ends the
  present attempt's ownership by moving the fence on.

  change.wait   { on, detail, and wake_at or rooms }, for a queued job
  change.event  the event's type, if not 'job.<state>'
  change.data   the event's data as JSON text
]]
local function move(id, state, change)
  local job = read(key('job', id), 'state', 'seq', 'batch_id', 'priority', 'turns', 'lane', 'waiting_on', 'rooms', 'worker')
  job.id, job.rank = id, rank_of(job)
  local wait = change.wait or {}

  if job.waiting_on then redis.call('ZREM', key('waiting', job.waiting_on), id) end
  if job.worker then redis.call('SREM', key('worker', job.worker, 'jobs'), id) end
  if job.waiting_on == 'slot' then count_ready(job.lane, -1) end
  leave_rooms(job, decode(job.rooms, {}))

  reindex(job, state)
  write(key('job', id), {
    state = state,
    worker = false,
    waiting_on = wait.on or false,
    waiting_detail = wait.detail or false,
    wake_at = wait.wake_at or false,
    rooms = wait.rooms and cjson.encode(enter_rooms(job, wait.rooms)) or false,
    ended_at = ENDS[state] and now or false,
  })
  if state ~= 'running' then redis.call('HINCRBY', key('job', id), 'fence', 1) end

  -- Scored by when the wait turns into a wait for a slot.
  if wait.on then redis.call('ZADD', key('waiting', wait.on), wait.wake_at or '+inf', id) end
  if wait.on == 'slot' then count_ready(job.lane, 1) end

  if ENDS[state] then count(1, 'jobs_finished', state) end
  if ENDS[state] and state ~= 'dead' and not job.batch_id then redis.call('ZADD', key('finished'), now, id) end
  emit(change.event or 'job.' .. state, id, job.batch_id, change.data or wait.on and cjson.encode({ waiting_on = wait.on }))
  if job.batch_id and (ENDS[state] or ENDS[job.state]) then settle_batch(job.batch_id) end
end
