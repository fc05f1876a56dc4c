local ENDS = { succeeded = true, dead = true, cancelled = true, skipped = true }

-- All that scheduling needs to know of a job. docs/storage.md explains the fields.
local function load_job(id)
  local job = read(key('job', id), 'state', 'fence', 'seq', 'order', 'batch_id', 'parent_id', 'system', 'priority',
    'turns', 'started_at', 'lane', 'worker', 'waiting_on', 'wake_at', 'run_at', 'rooms', 'held', 'stage', 'past_stage',
    'domain', 'claimed', 'locks', 'told', 'doomed', 'committed', 'commits', 'letter', 'schedule', 'moved_at', 'trail')
  if not job.state and not job.seq then return nil end
  job.id = id
  job.is_member = job.batch_id and not job.parent_id and not job.system
  -- Lower goes first: by priority, and then work that has started before new work. The gate ranks calls the same way.
  job.rank = -2 * job.priority + ((job.turns or job.parent_id or job.system) and 0 or 1)
  return job
end

-- A job's name in a sorted set, where those with the same score stand in their fixed order.
local function seat(job)
  return string.format('%016d:%s', job.order, job.id)
end

local function id_in(seat)
  return seat:match(':(.*)')
end

-- A job's entry in BullMQ: in the dead-letter queue, or to dispatch it if only time and a slot are in its way.
local function ticket_for(job)
  if job and job.letter then return { id = job.id, fence = tonumber(job.fence), reason = job.letter } end
  if not job or job.state ~= 'queued' or job.rooms or job.held then return nil end
  return { id = job.id, fence = tonumber(job.fence), rank = job.rank, delay = math.max(0, (job.wake_at or 0) - now) }
end

local function add_error(id, error)
  local errors = decode(redis.call('HGET', key('job', id), 'errors'), {})
  error.at = now
  errors[#errors + 1] = error
  write(key('job', id), { errors = cjson.encode(errors) })
end
