--[[
  Cancels a job, if it is a dead letter.

  args     id
  returns  { verdict: 'missing', 'too_late' (its work is still on its branch) or 'done' }, concluded
]]
--- @include conclude

local job = load_job(args.id)
return conclude({ verdict = not (job and job.letter) and 'missing' or cancel_job(job) and 'done' or 'too_late' })
