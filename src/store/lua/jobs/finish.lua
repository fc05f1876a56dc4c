--[[
  Ends an attempt with the transition that its outcome led to.

  args     id, fence, state, wait = { on, for_ms, detail, rooms }, spends, error = { reason, message },
           result (JSON text), event, data (JSON text)
  returns  { applied; ticket: if the job is now queued }
]]
--- @include move
--- @include owner

local job = owned(args.id, args.fence, 'errors', 'batch_id')
if not job then return { applied = false, ticket = ticket_for(args.id) } end

local job_key = key('job', args.id)
local fields = { result = args.result }
if args.spends == 'crash' then redis.call('HINCRBY', job_key, 'crashes', 1) end
if args.spends == 'attempt' then
  redis.call('HINCRBY', job_key, 'failed_attempts', 1)
  fields.worked_ms = 0
end

if args.error then
  args.error.at, fields.verdict = now, false
  local errors = decode(job.errors, {})
  errors[#errors + 1] = args.error
  fields.errors = cjson.encode(errors)
  if args.state == 'queued' then count(1, 'job_retries', args.error.reason) end
  if args.state == 'dead' and job.batch_id then write(key('batch', job.batch_id), { error = cjson.encode(args.error) }) end
end
write(job_key, fields)

local wait = args.wait
if wait and wait.for_ms then wait.wake_at = now + wait.for_ms end
move(args.id, args.state, { wait = wait, event = args.event, data = args.data })
return { applied = true, ticket = ticket_for(args.id) }
