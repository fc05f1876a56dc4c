-- Tracks `depends_on`. Each job keeps the set of its unmet dependencies, and the subset that waits for a dead job.
--- @include jobs/changes
local dependencies = {}

-- These are the statuses that a job can have for its dependents. Their values are stored.
local PENDING, MET, DEAD, CANCELLED = 'open', 'done', 'stalled', 'cancelled'

function dependencies.has_unmet(job)
  return job.is_member and redis.call('EXISTS', keys.job(job.id, keys.UNMET_DEPENDENCIES)) == 1
end

-- Returns whether a direct or indirect dependency of the job is dead.
function dependencies.has_dead(job)
  return job.is_member and redis.call('EXISTS', keys.job(job.id, keys.DEAD_DEPENDENCIES)) == 1
end

-- A job that is reworking what it has landed still counts as met.
local function dependency_status(job)
  if job.state == 'cancelled' then return CANCELLED end
  if job.state == 'dead' then return DEAD end
  if jobs.ENDED[job.state] or job.commits then return MET end
  return dependencies.has_dead(job) and DEAD or PENDING
end

local function record_status(dependent_id, dependency_id, status)
  if status == CANCELLED then jobs.write(dependent_id, { cancel_requested = 1 }) end
  redis.call(status == MET and 'SREM' or 'SADD', keys.job(dependent_id, keys.UNMET_DEPENDENCIES), dependency_id)
  redis.call(status == DEAD and 'SADD' or 'SREM', keys.job(dependent_id, keys.DEAD_DEPENDENCIES), dependency_id)
end

-- Makes a job depend on the given jobs. The job must then be reconciled.
function dependencies.link(job, dependency_ids)
  for _, id in ipairs(dependency_ids) do
    redis.call('ZADD', keys.job(id, 'dependents'), job.order, job.id)
    record_status(job.id, id, jobs.get(id, 'reported_status') or PENDING)
  end
end

-- Makes a new job depend on the given jobs. No job depends on it yet, so it usually needs no reconciling.
function dependencies.add(job, dependency_ids)
  dependencies.link(job, dependency_ids)
  if dependencies.has_dead(job) then jobs.write(job.id, { reported_status = DEAD }) end
  if jobs.get(job.id, 'cancel_requested') then changes.mark_dirty(job.id) end
end

-- Undoes `link`. `dependency_ids` must be all of the job's dependencies.
function dependencies.remove(job, dependency_ids)
  for _, id in ipairs(dependency_ids) do
    redis.call('ZREM', keys.job(id, 'dependents'), job.id)
  end
  redis.call('UNLINK', keys.job(job.id, keys.UNMET_DEPENDENCIES), keys.job(job.id, keys.DEAD_DEPENDENCIES))
end

-- Forgets the dependents of a skipped job that is queued again, because they have gone on without it.
function dependencies.reset(job)
  redis.call('UNLINK', keys.job(job.id, 'dependents'))
  jobs.write(job.id, { reported_status = false })
end

-- Passes a job's reported status on to one page of its dependents, those whose `order` is above `after`.
-- Each page reads the status again, because it may have changed since the page before.
function dependencies.update_dependents(id, after)
  local key = keys.job(id, 'dependents')
  local page, has_more = changes.next_page(key, '(' .. after, '+inf', 'BYSCORE')
  local status = page[1] and jobs.get(id, 'reported_status')
  for _, dependent_id in ipairs(page) do
    record_status(dependent_id, id, status)
    changes.mark_dirty(dependent_id)
  end
  if has_more then changes.continue_later('dependents', id, page[1] and redis.call('ZSCORE', key, page[#page]) or after) end
end

-- Updates a job's dependents if its status for them has changed.
function dependencies.report_status(job)
  local status = dependency_status(job)
  if status == (job.reported_status or PENDING) then return end
  jobs.write(job.id, { reported_status = status })
  dependencies.update_dependents(job.id, '0')
end
