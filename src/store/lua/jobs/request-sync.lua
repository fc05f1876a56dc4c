--[[
  Asks for a commit of the base to be merged into a batch's branch.

  args     id, to (the commit)
  ARGV[2]  the initial fields of the hidden job that merges it
  returns  { accepted: false if the batch is cancelled or gone } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/new-jobs

local batch = batches.load(args.id)
if not batch or batch.cancelled then return follow_up.flush({ accepted = false }) end

local job_id = jobs.sync_id(args.id)
if jobs.load(job_id) then jobs.write(job_id, { result_unrecorded = false }) else new_jobs.insert(cjson.decode(ARGV[2])) end
hash.write(keys.batch(args.id), { sync_state = 'running', sync_to = args.to, sync_error = false })
batches.set_state(batch, 'running')
changes.dirty_batches[args.id] = true
return follow_up.flush({ accepted = true })
