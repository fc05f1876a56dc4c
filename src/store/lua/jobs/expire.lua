--[[
  Deletes some of the work that finished more than `retention` ago. A batch and its jobs expire together. Work that
  includes a dead letter is not listed as finished, unless it was cancelled.

  args     retention, limit
  returns  whether there may be more to delete
]]
--- @include jobs/job-state
--- @include scheduling/branch-checks
--- @include scheduling/stopped-batches

-- The jobs in the reconcile queue must still exist when their turn comes.
if redis.call('EXISTS', keys.RECONCILE_QUEUE) == 1 then return false end
local cutoff = now - args.retention

local JOB_PARTS = {
  'transcript', 'state', 'snapshot', 'dependents', 'children', keys.UNMET_DEPENDENCIES, keys.DEAD_DEPENDENCIES, keys.TREE_USAGE,
}
local BATCH_PARTS = { 'keys', 'stages', 'landed', 'unchecked', 'tips', 'canaries', 'models', 'texts', 'input', keys.JOBS_BY_STAGE }

local function delete_keys(key_of, id, parts)
  local all_keys = { key_of(id) }
  for i, part in ipairs(parts) do
    all_keys[i + 1] = key_of(id, part)
  end
  redis.call('UNLINK', unpack(all_keys))
end

local function delete_job(id)
  for _, child in ipairs(redis.call('ZRANGE', keys.index(id, 'all'), 0, -1)) do
    delete_job(child)
  end
  local job = jobs.load(id)
  if job and job.dead_reason then dead_letters.remove(job) end
  if job and job.state == 'succeeded' then job_results.remove(job, job_state.index_owners(job)) end
  for _, owner in ipairs(job and job.state and job_state.index_owners(job) or {}) do
    redis.call('ZREM', keys.index(owner, 'all'), id)
    redis.call('ZREM', keys.index(owner, job.state), id)
  end
  delete_keys(keys.job, id, JOB_PARTS)
end

local deletions_left = args.limit
for _, id in ipairs(redis.call('ZRANGE', keys.FINISHED, '-inf', cutoff, 'BYSCORE', 'LIMIT', 0, args.limit)) do
  if id:find('^batch_') then
    -- The batch's jobs are still being cancelled.
    if redis.call('SISMEMBER', keys.BATCHES_IN_PROGRESS, id) == 1 then return false end
    for _, job_id in ipairs(redis.call('ZRANGE', keys.index(id, 'all'), 0, deletions_left - 1)) do
      delete_job(job_id)
      deletions_left = deletions_left - 1
    end
    if deletions_left == 0 then return true end
    redis.call('ZREM', keys.of('batches'), id)
    redis.call('ZREM', stopped_batches.KEY, id)
    redis.call('ZREM', branch_checks.DUE, id)
    delete_job(jobs.final_verify_id(id))
    delete_job(jobs.sync_id(id))
    delete_keys(keys.batch, id, BATCH_PARTS)
  else
    delete_job(id)
  end
  redis.call('ZREM', keys.FINISHED, id)
  deletions_left = deletions_left - 1
  if deletions_left == 0 then return true end
end

redis.call('XTRIM', keys.EVENTS, 'MINID', math.max(0, cutoff))
return false
