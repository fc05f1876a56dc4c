--[[
  Starts an attempt. A ticket is good for one claim, and its fence then marks all of that attempt's writes.

  args     id, fence, worker, lease, claim (unique to this try, so that it can be sent again)
  returns  { record }; { stalled } if the ticket was claimed before and never given back; {} if it is void, or if
           its batch or a lock has sent the job back to wait. All are concluded.
]]
--- @include conclude
--- @include records
--- @include resumes

local job = load_job(args.id)
if not job or tonumber(job.fence) ~= args.fence then return conclude({}) end
if job.state == 'running' then
  local is_resent = redis.call('HGET', key('job', args.id), 'claim') == args.claim
  return conclude(is_resent and { record = job_record(args.id) } or { stalled = true })
end

local batch = job.batch_id and not job.system and load_batch(job.batch_id)
-- All the tickets of a batch with `run_at` fall due together. Unless they rejoin its line, no other batch gets a turn.
local is_sent_back = batch and (job.waiting_on == 'schedule' or not may_start(batch, job))
local wait = not job.committed and wait_for_window(job) or is_sent_back and turn_of(job) or take_locks(job)
if wait then
  move(job, 'queued', { wait = wait })
  return conclude({})
end

move(job, 'running', { event = 'job.started' })
write(key('job', args.id), { worker = args.worker, claim = args.claim, started_at = job.started_at or now })
redis.call('SADD', key('worker', args.worker, 'jobs'), args.id)
redis.call('ZADD', key('workers'), now + args.lease, args.worker)
if batch and batch.starts_left and job.is_member and not job.started_at then
  redis.call('HINCRBY', key('batch', batch.id), 'starts_left', -1)
  redis.call('ZADD', key('batch', batch.id, 'canaries'), job.order, job.id)
end

local record = job_record(args.id)
if record.revision then count_resume(record) end
return conclude({ record = record })
