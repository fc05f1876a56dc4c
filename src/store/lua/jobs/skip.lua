--[[
  Skips a dead or queued job, so that the jobs that wait for it can run.

  args     id
  returns  { result: 'missing', 'too_late' or 'done' } and the queue changes
]]
--- @include jobs/follow-up

local job = jobs.load(args.id)
if not job then return follow_up.flush({ result = 'missing' }) end
local can_skip = job.state == 'dead' or job.state == 'queued' and not job.committed and not job.commits
if can_skip then job_state.set(job, 'skipped', {}) end
return follow_up.flush({ result = (can_skip or job.state == 'skipped') and 'done' or 'too_late' })
