--[[
  Gives a dead job fresh attempts and turns. The fence makes two retries at once run it once.

  args     id, fence, from ('checkpoint', 'files' or 'scratch'), fields (of the job; false removes one)
  returns  { ticket }, or {} if the job has changed since it was read
]]
--- @include move

local job_key = key('job', args.id)
local job = read(job_key, 'state', 'fence', 'turns', 'batch_id')
if job.state ~= 'dead' or tonumber(job.fence) ~= args.fence then return {} end
if job.batch_id and redis.call('HEXISTS', key('batch', job.batch_id), 'cancelled') == 1 then return {} end

local fields = args.fields
fields.failed_attempts, fields.crashes, fields.worked_ms, fields.spent_turns = 0, 0, 0, job.turns or 0
if args.from ~= 'checkpoint' then
  fields.conversation_at = redis.call('LLEN', key('job', args.id, 'transcript'))
  fields.progress = false
end
if args.from == 'scratch' then redis.call('DEL', key('job', args.id, 'snapshot')) end
write(job_key, fields)
move(args.id, 'queued', { wait = { on = 'slot' }, event = 'job.retried' })
return { ticket = ticket_for(args.id) }
