--- @include move

-- Its commit is on the branch or on its way there, and is not among its `commits` until the job has succeeded.
local function is_landing(job)
  return job.committed and not ENDS[job.state]
end

-- Whether a job is as it was read at `fence`, with no more work on the branch than it had then.
local function is_as_read(job, fence)
  return job and tonumber(job.fence) == fence and not is_landing(job)
end

-- Whether a job that depends on this one has work on the branch, or on its way there.
local function has_landed_dependent(id)
  for _, dependent in ipairs(redis.call('ZRANGE', key('job', id, 'dependents'), 0, -1)) do
    local job = read(key('job', dependent), 'commits', 'committed')
    if job.commits or job.committed then return true end
  end
  return false
end

-- Lets a job land once more. Its next commit is told from the earlier ones by the round.
local function open_next_round(id)
  write(key('job', id), { committed = false, landed = false })
  redis.call('HINCRBY', key('job', id), 'round', 1)
end

-- A job that is stopped while it mends its work cannot take up its subagents' files, as its own are about to change.
local function drop_open_turn(id)
  write(key('job', id), { delegation = false, verdict = false })
  for _, child in ipairs(redis.call('SMEMBERS', key('job', id, 'children'))) do
    write(key('job', child), { doomed = 1 })
    look_again(child)
  end
end

-- Dead-letters a job that had landed, unless it has been skipped. `verdict` is { reason, message, note }.
local function take_back(id, verdict, is_off_the_branch)
  local job, error = load_job(id), { reason = verdict.reason, message = verdict.message }
  open_next_round(id)
  drop_open_turn(id)
  add_error(id, error)
  write(key('job', id), { note = verdict.note })
  if job.state == 'succeeded' and error.reason ~= 'reverted' then redis.call('HINCRBY', key('job', id), 'failed_attempts', 1) end
  if is_off_the_branch then write(key('job', id), { commits = false, result = false }) end
  if job.batch_id then
    write(key('batch', job.batch_id), { error = cjson.encode(error) })
    if is_off_the_branch then redis.call('ZREM', key('batch', job.batch_id, 'landed'), id) end
  end
  move(job, job.state == 'skipped' and 'skipped' or 'dead', { data = cjson.encode({ reason = error.reason, message = error.message }) })
  tell_worker(job)
end
