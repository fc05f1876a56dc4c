--[[
  Ends an attempt with the transition that src/jobs/transition.ts has chosen.

  args     id, fence, state, wait = { on, for_ms, detail, queues }, spends ('attempt' or 'crash'),
           error = { reason, message }, times (ms by phase), event, and result, tags, commits and data as JSON text
           escalation_note: moves the job to the next model of its `escalate`, which is told this
  returns  { applied } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/retries

local COSTS_KEPT, COSTS_TTL_MS = 200, 90 * 24 * 3600 * 1000
-- Fewer dead jobs could be chance. More would waste money on what is clearly a mistake in the batch.
local DEAD_JOBS_TO_PAUSE = 5

local job, key = jobs.load(args.id), keys.job(args.id)
if not job or job.state ~= 'running' or tonumber(job.fence) ~= args.fence then
  -- This may be a repeat whose first reply was lost, and that reply had the job's next BullMQ entry.
  changes.add_entry(args.id)
  return follow_up.flush({ applied = false })
end
job_state.assert_legal(job, args.state)

local function trim_costs(costs)
  script.on_commit('LTRIM', costs, 0, COSTS_KEPT - 1)
  script.on_commit('PEXPIRE', costs, COSTS_TTL_MS)
end

-- Keeps the job's cost, with that of its descendants, for the estimates of dry runs.
local function record_cost()
  local own = increments.read(key, 'nano_usd', 'unpriced_calls')
  if own.unpriced_calls > 0 or own.nano_usd == 0 then return end
  local total = job.root_id and increments.read(keys.job(job.id, keys.TREE_USAGE), 'nano_usd') or own
  local costs = keys.of('costs', job.route_key)
  redis.call('LPUSH', costs, string.format('%d', total.nano_usd))
  script.defer(costs, trim_costs)
end

-- A batch pauses itself if its first jobs all die for the same reason. It is `proven`, and no longer does so, once a
-- job succeeds or dies for another reason. A spent budget is ignored, because it says nothing about the jobs.
local function record_dead_job(batch_key)
  hash.write(batch_key, { error = cjson.encode(args.error) })
  local batch = hash.read(batch_key, 'proven', 'first_reason', 'paused')
  if batch.proven or args.error.reason == 'budget_exceeded' then return end
  if (batch.first_reason or args.error.reason) ~= args.error.reason then return hash.write(batch_key, { proven = 1 }) end
  hash.write(batch_key, { first_reason = args.error.reason })
  local dead_jobs = redis.call('HINCRBY', batch_key, 'first_deaths', 1)
  if dead_jobs >= DEAD_JOBS_TO_PAUSE and not batch.paused and job_counts.runnable(job.batch_id) > 0 then
    batches.pause(job.batch_id, 'deaths')
  end
end

local fields = { result = args.result, result_tags = args.tags, commits = args.commits }
for phase, ms in pairs(args.times or {}) do
  increments.add(key, 'ms_' .. phase, ms)
end
if args.spends == 'crash' then redis.call('HINCRBY', key, 'crashes', 1) end
-- The batch's report needs its own count, because every checkpoint resets `crashes`.
if args.spends == 'crash' and args.state == 'queued' then redis.call('HINCRBY', key, 'rescues', 1) end
if args.spends == 'attempt' then
  redis.call('HINCRBY', key, 'failed_attempts', 1)
  fields.worked_ms = 0
end
if args.error then
  job_errors.add(args.id, args.error)
  fields.pending_failure = false
  if args.error.reason == 'merge_conflict' then metrics.count(1, 'conflicts') end
  if args.state == 'queued' and not job.is_final_verify then metrics.count(1, 'job_retries', args.error.reason) end
end
if args.escalation_note then
  retries.escalate(job)
  fields.note = args.escalation_note
end

if args.wait and args.wait.for_ms then args.wait.wake_at = now + args.wait.for_ms end
local options = { wait = args.wait, event = args.event, data = args.data, fields = fields }
if args.state == 'queued' then scheduler.enqueue(job, options) else job_state.set(job, args.state, options) end

if args.commits and args.commits ~= job.commits then metrics.count(1, 'landings') end
if args.state == 'succeeded' and not job.parent_id and not job.is_final_verify then record_cost() end
if job.is_member and args.state == 'dead' then record_dead_job(keys.batch(job.batch_id)) end
if job.is_member and args.state == 'succeeded' then
  redis.call('HSETNX', keys.batch(job.batch_id), 'proven', '1')
  if args.commits then
    redis.call('ZADD', keys.batch(job.batch_id, 'landed'), 'NX', redis.call('INCR', keys.SEQUENCE), job.id)
    branch_checks.add_landing(job)
  end
end
return follow_up.flush({ applied = true })
