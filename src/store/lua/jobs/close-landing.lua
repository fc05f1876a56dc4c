--[[
  Records whether a proposed commit was pushed, and frees the branch for the next. It needs no fence, because it
  reports a fact about the repository, which is true whoever found it out.

  args     branch (its digest), commit, landed
  returns  the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/landed-jobs

local key = keys.of('landing', args.branch)
local pending = hash.read(key, 'job_id', 'commit', 'landing', landed_jobs.REJECTION_FIELD, 'snapshot_id', 'snapshot')
if pending.commit ~= args.commit then return follow_up.flush({}) end
redis.call('DEL', key)
redis.call('HDEL', keys.of('landings'), args.branch)

local rejection = json.decode_or(pending[landed_jobs.REJECTION_FIELD])
if not rejection then
  jobs.write(pending.job_id, args.landed and { landed = pending.landing } or { committed = false })
  -- Reconciling skips a job while it lands, and one of its dependencies may have been reverted in that time.
  if not args.landed then changes.mark_dirty(pending.job_id) end
elseif args.landed then
  -- Another process may have seen the revert on the branch and dead-lettered the job, which may since have been discarded.
  local job = jobs.load(pending.job_id)
  if job and job.state ~= 'cancelled' then
    hash.write(keys.job(job.id, 'snapshot'), { id = pending.snapshot_id, data = pending.snapshot })
    landed_jobs.fail(job, rejection, true)
  end
end
return follow_up.flush({})
