--[[
  Gives a dead job fresh attempts and turns. The fence makes two retries at once run it once.

  args     id, fence, from ('checkpoint', 'files' or 'scratch'), fields (of the job; false removes one)
           window = { schedule, version, ran_at, max_concurrent, limit }, if a schedule asks
  returns  { revived: not if the job has changed since it was read, or the window passes it over;
             full: if the window has no room }, concluded
]]
--- @include conclude

local job_key = key('job', args.id)
local job = load_job(args.id)
if not job or job.state ~= 'dead' or tonumber(job.fence) ~= args.fence then return conclude({}) end
local batch = job.batch_id and load_batch(job.batch_id) or {}
-- A child's parent has been told that it died, and has gone on.
if batch.cancelled or job.parent_id then return conclude({}) end

local function has_room(window)
  local schedule = read(key('schedule', window.schedule), 'version', 'ran_at', 'closes_at', 'retried')
  return tonumber(schedule.version) == window.version
    and tonumber(schedule.ran_at) == window.ran_at
    and tonumber(schedule.closes_at or now + 1) > now
    and tonumber(schedule.retried) < (window.limit or math.huge)
    and redis.call('SCARD', key('schedule', window.schedule, 'active')) < (window.max_concurrent or math.huge)
end

local window = args.window
if window then
  if not has_room(window) then return conclude({ full = true }) end
  -- It could not start, and would keep one that can from its place under the cap.
  if window.max_concurrent and (is_stalled(job) or batch.paused and batch.paused ~= 'deaths') then return conclude({}) end
  if redis.call('SADD', key('schedule', window.schedule, 'tried'), args.id) == 0 then return conclude({}) end
  redis.call('SADD', key('schedule', window.schedule, 'active'), args.id)
  redis.call('HINCRBY', key('schedule', window.schedule), 'retried', 1)
end

local fields = args.fields
fields.schedule = window and window.schedule
fields.failed_attempts, fields.crashes, fields.worked_ms, fields.spent_turns = 0, 0, 0, job.turns or 0
if args.from ~= 'checkpoint' then
  fields.conversation_at = redis.call('LLEN', key('job', args.id, 'transcript'))
  redis.call('DEL', key('job', args.id, 'state'))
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
