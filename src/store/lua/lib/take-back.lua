--- @include move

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

-- Dead-letters a job that had landed. `verdict` is { reason, message, note }.
local function take_back(id, verdict, is_off_the_branch)
  local job, error = load_job(id), { reason = verdict.reason, message = verdict.message }
  open_next_round(id)
  add_error(id, error)
  write(key('job', id), { note = verdict.note })
  if is_off_the_branch then write(key('job', id), { commits = false, result = false }) end
  if job.batch_id then
    write(key('batch', job.batch_id), { error = cjson.encode(error) })
    if is_off_the_branch then redis.call('ZREM', key('batch', job.batch_id, 'landed'), id) end
  end
  move(job, 'dead', { data = cjson.encode({ reason = error.reason, message = error.message }) })
  tell_worker(job)
end
