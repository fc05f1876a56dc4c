--[[
  Gives up on a dead or queued job, and lets those that wait for it go on.

  args     id
  returns  { verdict: 'missing', 'too_late' or 'done' }, concluded
]]
--- @include conclude

local job = load_job(args.id)
if not job then return conclude({ verdict = 'missing' }) end
local can_skip = job.state == 'dead' or job.state == 'queued' and not job.committed and not job.commits
if can_skip then move(job, 'skipped', {}) end
return conclude({ verdict = (can_skip or job.state == 'skipped') and 'done' or 'too_late' })
