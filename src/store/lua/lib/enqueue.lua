--- @include move
--- @include scopes
--- @include windows

local function lowest_open_stage(batch_id)
  return tonumber(redis.call('ZRANGE', key('batch', batch_id, 'stages'), 0, 0, 'WITHSCORES')[2] or math.huge)
end

-- Whether a job that it needs, however far back, is dead.
local function is_stalled(job)
  return job.is_member and redis.call('EXISTS', key('job', job.id, 'stalls')) == 1
end

-- The wait for other jobs that is in this one's way, if any. It files or withdraws the job's claims to suit.
local function obstacle_of(job)
  local limbo = key('limbo')
  if job.is_member and not job.past_stage then
    if lowest_open_stage(job.batch_id) < tonumber(job.stage) then
      return { on = 'stage', held = key('batch', job.batch_id, 'barred'), score = job.stage }
    end
    write(key('job', job.id), { past_stage = 1 })
  end

  if job.is_member and redis.call('EXISTS', key('job', job.id, 'needs')) == 1 then
    -- It keeps its place in line for its scope, unless it may never need it.
    file_claims(job, not is_stalled(job) and 'waiting' or nil)
    return { on = 'dependency', held = limbo }
  end

  if job.domain and job.claimed ~= 'granted' then
    local blocker = blocker_of(job)
    file_claims(job, blocker and 'waiting' or 'granted')
    if blocker then return { on = 'scope', held = key('job', blocker, 'waiters'), score = 0 } end
  end

  if redis.call('EXISTS', key('job', job.id, 'children')) == 1 then return { on = 'children', held = limbo } end
end

local function line_of(job)
  return job.committed and 'landing' or (job.started_at or job.parent_id) and 'begun' or 'fresh'
end

-- The wait of a job that no other is holding up. A batch hands out its own jobs' tickets: see batch.lua.
local function turn_of(job)
  local for_a_window = wait_for_window(job)
  if for_a_window then return for_a_window end
  if job.run_at and tonumber(job.run_at) > now then return { on = 'schedule', wake_at = job.run_at } end
  if not job.batch_id or job.system then return { on = 'slot' } end
  return { on = 'slot', held = key('batch', job.batch_id, line_of(job)) }
end

-- Queues a job behind whatever is in its way. `change` is as for `move`, and its wait applies if nothing else does.
local function enqueue(job, change)
  local own_wait = change.wait and (change.wait.wake_at or change.wait.rooms) and change.wait
  change.wait = obstacle_of(job) or own_wait or turn_of(job)
  move(job, 'queued', change)
end
