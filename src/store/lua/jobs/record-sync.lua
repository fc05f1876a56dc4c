--[[
  Records how a run of a batch's sync job has ended.

  args     id and fence (of that job), to (the commit that it set out to merge), changes (the batch's count when it began),
           state ('done', 'resolving' or 'failed'), error = { reason, message }
  returns  false if the attempt no longer owns the job
]]
--- @include core/metrics
--- @include jobs/jobs

local job = jobs.read_if_owner(args.id, args.fence, 'batch_id')
if not job then return false end
local key = keys.batch(job.batch_id)
metrics.count(1, 'syncs', args.state)
if args.state == 'done' then
  hash.write(key, { sync_base = args.to })
  -- The branch has changed, so final_verify and the branch check must run again.
  redis.call('HINCRBY', key, 'changes', 1)
end
-- If a newer commit has been asked for meanwhile, the state stays 'running', and the job runs again.
if redis.call('HGET', key, 'sync_to') ~= args.to then return true end
if args.error then args.error.at = now end
hash.write(key, { sync_state = args.state, sync_changes = args.changes, sync_error = args.error and cjson.encode(args.error) or false })
return true
