--[[
  Records a failure on a job that has landed, and then requeues or dead-letters it. It makes no commit.

  args     id, fence (the job's, as it was read), rejection = { reason, message, note }, owner = { id, fence }, and action:
           'rework'  the job gets another attempt, on the branch as it is now and on the next model of its `escalate`
           'undone'  the job dies, and the branch already lacks its changes
           'stuck'   the job dies, and its changes cannot be reverted
  returns  { result: 'revoked', 'changed' or 'done' } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/landed-jobs
--- @include jobs/retries

if args.owner and not jobs.read_if_owner(args.owner.id, args.owner.fence) then return follow_up.flush({ result = 'revoked' }) end
local job = jobs.load(args.id)
if not landed_jobs.is_unchanged(job, args.fence) then return follow_up.flush({ result = 'changed' }) end

-- A job that a transform did has had no turn, so its first model has not failed yet.
local function can_escalate()
  local saved = jobs.read(args.id, 'spec', 'escalations')
  local models = jobs.decode_spec(saved.spec).escalate or {}
  return tonumber(job.turns or 0) > 0 and tonumber(saved.escalations or 0) < #models
end

local function requeue_for_rework()
  job_state.assert_legal(job, 'queued')
  local failure = { reason = args.rejection.reason, message = args.rejection.message }
  local event_data = cjson.encode(failure)
  landed_jobs.start_next_round(args.id)
  job_errors.add(args.id, failure)
  redis.call('HINCRBY', keys.job(args.id), 'failed_attempts', 1)
  if can_escalate() then retries.escalate(job) end
  jobs.write(args.id, { note = args.rejection.note, spent_turns = job.turns, worked_ms = 0 })
  metrics.count(1, 'job_retries', failure.reason)
  scheduler.enqueue(jobs.load(args.id), { event = 'job.retrying', data = event_data })
end

if args.action == 'rework' then requeue_for_rework() else landed_jobs.fail(job, args.rejection, args.action == 'undone') end
-- Everything in the job's snapshot is on the branch and stays there, so its next attempt starts from the branch's tip.
if job.state == 'succeeded' and args.action ~= 'undone' then redis.call('DEL', keys.job(args.id, 'snapshot')) end
return follow_up.flush({ result = 'done' })
