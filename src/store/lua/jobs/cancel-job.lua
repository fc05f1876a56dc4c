--[[
  args     id
  returns  { verdict: 'missing', 'too_late' or 'cancelled'; voided: its ticket }
]]
--- @include cancel

if redis.call('EXISTS', key('job', args.id)) == 0 then return { verdict = 'missing' } end
local ticket = cancel_job(args.id)
return { verdict = ticket == false and 'too_late' or 'cancelled', voided = ticket or nil }
