--[[
  Starts an attempt. A ticket is good for one claim, and its fence then marks all of that attempt's writes.

  args     id, fence, worker, lease, claim (unique to this try, so that it can be sent again)
  returns  { record }; { stalled } if the ticket was claimed before and never given back; {} if it is void
]]
--- @include move
--- @include records

local job = read(key('job', args.id), 'state', 'fence', 'claim', 'started_at', 'revision')
if tonumber(job.fence) ~= args.fence then return {} end
if job.state == 'running' then
  return job.claim == args.claim and { record = job_record(args.id) } or { stalled = true }
end

move(args.id, 'running', { event = 'job.started' })
write(key('job', args.id), { worker = args.worker, claim = args.claim, started_at = job.started_at or now })
redis.call('SADD', key('worker', args.worker, 'jobs'), args.id)
redis.call('ZADD', key('workers'), now + args.lease, args.worker)
if job.revision then count(1, 'job_resumes') end
return { record = job_record(args.id) }
