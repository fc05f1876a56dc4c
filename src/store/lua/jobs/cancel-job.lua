--[[
  args     id
  returns  { verdict: 'missing', 'too_late' or 'done' }, concluded
]]
--- @include conclude

local job = load_job(args.id)
return conclude({ verdict = not job and 'missing' or cancel_job(job) and 'done' or 'too_late' })
