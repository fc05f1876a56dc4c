--[[
  Ends an attempt with the transition that its outcome led to.

  args     id, fence, state, wait = { on, for_ms, detail, rooms }, spends, error = { reason, message },
           result and commits (JSON text), times (ms by phase), event, data (JSON text)
  returns  { applied }, concluded
]]
--- @include conclude

local COSTS_KEPT, COSTS_KEPT_MS = 200, 90 * 24 * 3600 * 1000
-- Fewer could be chance. More would waste money on what is plainly a mistake in the batch.
local DEATHS_TO_PAUSE = 5

local job = load_job(args.id)
if not job or job.state ~= 'running' or tonumber(job.fence) ~= args.fence then
  ticketed[1] = args.id
  return conclude({ applied = false })
end

local job_key = key('job', args.id)
write(job_key, { result = args.result, commits = args.commits })
for doing, ms in pairs(args.times or {}) do
  redis.call('HINCRBY', job_key, 'ms_' .. doing, ms)
end
if args.spends == 'crash' then redis.call('HINCRBY', job_key, 'crashes', 1) end
-- For the batch's report. `crashes` cannot serve, because each checkpoint clears it.
if args.spends == 'crash' and args.state == 'queued' then redis.call('HINCRBY', job_key, 'rescues', 1) end
if args.spends == 'attempt' then
  redis.call('HINCRBY', job_key, 'failed_attempts', 1)
  write(job_key, { worked_ms = 0 })
end
if args.error then
  add_error(args.id, args.error)
  write(job_key, { verdict = false })
  if args.error.reason == 'merge_conflict' then count(1, 'conflicts') end
  if args.state == 'queued' and not job.system then count(1, 'job_retries', args.error.reason) end
end

if args.wait and args.wait.for_ms then args.wait.wake_at = now + args.wait.for_ms end
local change = { wait = args.wait, event = args.event, data = args.data }
if args.state == 'queued' then enqueue(job, change) else move(job, args.state, change) end

-- For the cost range of a dry run.
local function remember_cost()
  post_sums(job_key)
  post_sums(key('job', job.id, 'family'))
  local own = read(job_key, 'nano_usd', 'unpriced_calls')
  if own.unpriced_calls or not own.nano_usd then return end
  redis.call('LPUSH', key('costs', job.lane), redis.call('HGET', key('job', job.id, 'family'), 'nano_usd') or own.nano_usd)
  redis.call('LTRIM', key('costs', job.lane), 0, COSTS_KEPT - 1)
  redis.call('PEXPIRE', key('costs', job.lane), COSTS_KEPT_MS)
end

-- A batch pauses itself if its first jobs all die the same way. A spent budget says nothing about the jobs.
local function note_death(batch_key)
  write(batch_key, { error = cjson.encode(args.error) })
  local batch = read(batch_key, 'proven', 'first_reason', 'paused')
  if batch.proven or args.error.reason == 'budget_exceeded' then return end
  if (batch.first_reason or args.error.reason) ~= args.error.reason then return write(batch_key, { proven = 1 }) end
  write(batch_key, { first_reason = args.error.reason })
  local deaths = redis.call('HINCRBY', batch_key, 'first_deaths', 1)
  if deaths >= DEATHS_TO_PAUSE and not batch.paused and count_able(job.batch_id) > 0 then pause_batch(job.batch_id, 'deaths') end
end

if args.commits and args.commits ~= job.commits then count(1, 'landings') end
if args.state == 'succeeded' and not job.parent_id and not job.system then remember_cost() end
if job.is_member and args.state == 'dead' then note_death(key('batch', job.batch_id)) end
if job.is_member and args.state == 'succeeded' then
  write(key('batch', job.batch_id), { proven = 1 })
  if args.commits then redis.call('ZADD', key('batch', job.batch_id, 'landed'), 'NX', redis.call('INCR', key('seq')), job.id) end
end
return conclude({ applied = true })
