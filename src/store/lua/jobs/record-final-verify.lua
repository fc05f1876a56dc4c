--[[
  Records the result of a batch's final_verify.

  args     id and fence (of the job that ran it), changes (the batch's count when it began), error = { reason, message }
  returns  false if the attempt no longer owns the job
]]
--- @include jobs/jobs

local job = jobs.read_if_owner(args.id, args.fence, 'batch_id')
if not job then return false end
if args.error then args.error.at = now end
hash.write(keys.batch(job.batch_id), { checked = args.changes, check_error = args.error and cjson.encode(args.error) or false })
return true
