--[[
  Cancels a job if it is a dead letter.

  args     id
  returns  { result: 'missing', 'too_late' (its work is still on its branch) or 'done' } and the queue changes
]]
--- @include jobs/follow-up

local job = jobs.load(args.id)
return follow_up.flush({ result = not (job and job.dead_reason) and 'missing' or job_state.cancel(job) and 'done' or 'too_late' })
