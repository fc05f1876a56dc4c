--[[
  Cancels a job.

  args     id
  returns  { result: 'missing', 'too_late' or 'done' } and the queue changes
]]
--- @include jobs/follow-up

local job = jobs.load(args.id)
return follow_up.flush({ result = not job and 'missing' or job_state.cancel(job) and 'done' or 'too_late' })
