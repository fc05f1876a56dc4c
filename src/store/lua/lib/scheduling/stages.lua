-- A stage opens when every job in the lower stages has succeeded or been skipped. If one of those jobs is cancelled,
-- the stage can never open, so its jobs are cancelled too. `batch:ID:stages` holds the unfinished jobs by stage.
--- @include jobs/changes
local stages = {}

-- Returns the lowest stage that has an unfinished job, as text, or nil if there is none.
local function lowest_unfinished(batch_id)
  return redis.call('ZRANGE', keys.batch(batch_id, 'stages'), '0', '0', 'WITHSCORES')[2]
end

-- Workers cache the results of earlier stages. This outdates them, if a job is reopened or leaves its stage.
local function raise_revision(batch_id)
  redis.call('HINCRBY', keys.batch(batch_id), 'stages_revision', 1)
end

function stages.add(job)
  redis.call('ZADD', keys.batch(job.batch_id, 'stages'), job.stage, job.id)
  redis.call('ZADD', keys.batch(job.batch_id, keys.JOBS_BY_STAGE), job.stage, jobs.sort_member(job))
end

-- Undoes `add`. It opens no stage.
function stages.remove(job)
  redis.call('ZREM', keys.batch(job.batch_id, 'stages'), job.id)
  redis.call('ZREM', keys.batch(job.batch_id, keys.JOBS_BY_STAGE), jobs.sort_member(job))
  raise_revision(job.batch_id)
end

-- Returns the job's wait for its stage, or nil if the stage is open. Once it has opened for a job, it stays open.
function stages.wait_of(job)
  if not job.is_member or job.past_stage then return nil end
  if tonumber(lowest_unfinished(job.batch_id) or math.huge) < tonumber(job.stage) then
    return { on = 'stage', set = keys.batch(job.batch_id, keys.STAGE_WAITERS), score = job.stage }
  end
  jobs.write(job.id, { past_stage = 1 })
end

-- Releases one page of the jobs that wait for `stage`. `last_order` is given for the later pages. It limits them to
-- the jobs that were waiting when the stage opened, because a job that is added later may have to wait for a new one.
function stages.open(batch_id, stage, last_order)
  local key = keys.batch(batch_id, keys.STAGE_WAITERS)
  local page, has_more = changes.next_page(key, '-inf', stage, 'BYSCORE')
  for _, member in ipairs(page) do
    if last_order and jobs.order_of_member(member) > last_order then return end
    local id = jobs.id_of_member(member)
    redis.call('ZREM', key, member)
    jobs.write(id, { past_stage = 1 })
    changes.mark_dirty(id)
  end
  if not has_more then return end
  last_order = last_order or jobs.order_of_member(redis.call('ZRANGE', key, stage, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1)[1])
  changes.continue_later('stage', batch_id, stage, last_order)
end

-- Releases the jobs whose stage has no unfinished job below it.
function stages.open_lowest(batch_id)
  if redis.call('EXISTS', keys.batch(batch_id, keys.STAGE_WAITERS)) == 0 then return end
  stages.open(batch_id, lowest_unfinished(batch_id) or '+inf')
end

-- Cancels one page of the jobs that wait for a later stage than this job's. Returns whether any are left.
local function cancel_later_stages(job)
  local key = keys.batch(job.batch_id, keys.STAGE_WAITERS)
  local page, has_more = changes.next_page(key, '(' .. job.stage, '+inf', 'BYSCORE')
  for _, member in ipairs(page) do
    redis.call('ZREM', key, member)
    changes.request_cancel(jobs.id_of_member(member))
  end
  return has_more
end

-- Records whether a job still blocks the later stages, and opens or cancels them if it no longer does.
function stages.update(job)
  local unfinished = keys.batch(job.batch_id, 'stages')
  if not jobs.ENDED[job.state] or job.state == 'dead' then
    if redis.call('ZADD', unfinished, job.stage, job.id) == 1 then raise_revision(job.batch_id) end
    return
  end
  if job.state == 'cancelled' and redis.call('ZSCORE', unfinished, job.id) and cancel_later_stages(job) then
    -- The job keeps blocking the later stages until the last page, or their remaining jobs would start.
    return changes.continue_later('job', job.id)
  end
  if redis.call('ZREM', unfinished, job.id) == 1 then stages.open_lowest(job.batch_id) end
end
