--[[
  Counts time that a running job has spent in its slot between two tries of a call, so that it is not reported as work.

  args     id, on ('budget', 'provider' or 'rate_limit'), ms
  returns  whether there is such a job. A client's call has none
]]
--- @include jobs/jobs

if not jobs.get(args.id, 'state') then return false end
redis.call('HINCRBY', keys.job(args.id), 'ms_gate_' .. args.on, args.ms)
return true
