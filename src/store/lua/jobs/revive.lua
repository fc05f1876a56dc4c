--[[
  Gives a dead job fresh attempts and turns. The fence makes two retries at once run it once.

  args     id, fence, from ('checkpoint', 'files' or 'scratch'), fields (of the job; false removes one)
  returns  { revived: not if the job has changed since it was read }, concluded
]]
--- @include conclude

local job_key = key('job', args.id)
local job = load_job(args.id)
if not job or job.state ~= 'dead' or tonumber(job.fence) ~= args.fence then return conclude({}) end
local batch = job.batch_id and load_batch(job.batch_id) or {}
-- A child's parent has been told that it died, and has gone on.
if batch.cancelled or job.parent_id then return conclude({}) end

local fields = args.fields
fields.failed_attempts, fields.crashes, fields.worked_ms, fields.spent_turns = 0, 0, 0, job.turns or 0
if args.from ~= 'checkpoint' then
  fields.conversation_at = redis.call('LLEN', key('job', args.id, 'transcript'))
  fields.progress, fields.delegation = false, false
end
if args.from == 'scratch' then redis.call('DEL', key('job', args.id, 'snapshot')) end
write(job_key, fields)
enqueue(load_job(args.id), { event = 'job.retried' })

if batch.id then write(key('batch', batch.id), { first_deaths = false, first_reason = false }) end
if batch.paused == 'deaths' then
  write(key('batch', batch.id), { paused = false })
  emit('batch.resumed', nil, batch.id)
end
return conclude({ revived = true })
