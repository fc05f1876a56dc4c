--[[
  Requeues a dead job with fresh attempts and turns. Because of the fence, two simultaneous retries run it only once.

  args     id, fence, from ('checkpoint', 'files' or 'scratch'), fields (of the job; false removes a field)
           window = { schedule, version, ran_at, max_concurrent, limit }, if a schedule asks for the retry
  returns  the queue changes, and: { retried }; or { full } if the window can take no more jobs now; or nothing more if
           the job has changed since it was read, or if the window skips it
]]
--- @include jobs/follow-up
--- @include jobs/retries

local job = jobs.load(args.id)
if not job or job.state ~= 'dead' or tonumber(job.fence) ~= args.fence then return follow_up.flush({}) end
local batch = job.batch_id and batches.load(job.batch_id) or {}
-- A child is never retried, because its parent has been told that it died and has continued without it.
if batch.cancelled or job.parent_id then return follow_up.flush({}) end

local function has_capacity(window)
  local schedule = hash.read(keys.schedule(window.schedule), 'version', 'ran_at', 'closes_at', 'retried')
  return tonumber(schedule.version) == window.version
    and tonumber(schedule.ran_at) == window.ran_at
    and tonumber(schedule.closes_at or now + 1) > now
    and tonumber(schedule.retried) < (window.limit or math.huge)
    and redis.call('SCARD', keys.schedule(window.schedule, 'active')) < (window.max_concurrent or math.huge)
end

local window = args.window
if window then
  if not has_capacity(window) then return follow_up.flush({ full = true }) end
  -- A job that cannot start is skipped, because it would use up a place under max_concurrent.
  local cannot_start = dependencies.has_dead(job) or batch.paused and batch.paused ~= 'deaths'
  if window.max_concurrent and cannot_start then return follow_up.flush({}) end
  if redis.call('SADD', keys.schedule(window.schedule, 'tried'), args.id) == 0 then return follow_up.flush({}) end
  redis.call('SADD', keys.schedule(window.schedule, 'active'), args.id)
  redis.call('HINCRBY', keys.schedule(window.schedule), 'retried', 1)
end

args.fields.schedule = window and window.schedule
retries.requeue(job, args.from, args.fields)

if batch.id then hash.write(keys.batch(batch.id), { first_deaths = false, first_reason = false }) end
if batch.paused == 'deaths' then batches.resume(batch) end
return follow_up.flush({ retried = true })
