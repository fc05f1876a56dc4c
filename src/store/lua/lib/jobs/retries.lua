-- Gives a job a new start: after a retry of its dead letter, or on the next model of its `escalate`.
--- @include jobs/savings
--- @include scheduling/scheduler
local retries = {}

-- Makes the job's next attempt begin a new conversation. Its files and its note stay.
function retries.close_conversation(id)
  redis.call('DEL', keys.job(id, 'state'))
  local length = redis.call('LLEN', keys.job(id, 'transcript'))
  jobs.write(id, { conversation_at = length, progress = false, delegation = false, candidate = false, review = false })
end

-- Moves the job to the next model of its `escalate`, which starts a new conversation with turns of its own.
function retries.escalate(job)
  savings.record_escalation(job)
  redis.call('HINCRBY', keys.job(job.id), 'escalations', 1)
  retries.close_conversation(job.id)
  jobs.write(job.id, { spent_turns = job.turns or 0 })
end

-- Requeues a dead job with fresh attempts and turns. `from` is 'checkpoint', 'files' or 'scratch'. `fields` are written
-- to the job, and false removes a field.
function retries.requeue(job, from, fields)
  if from ~= 'checkpoint' then retries.close_conversation(job.id) end
  if from == 'scratch' then
    redis.call('DEL', keys.job(job.id, 'snapshot'))
    fields.is_transformed, fields.ignored_writes, fields.escalations, fields.assignment = false, false, false, false
  end
  fields.failed_attempts, fields.crashes, fields.worked_ms, fields.spent_turns = 0, 0, 0, job.turns or 0
  fields.is_just_retried, fields.verified = 'true', false
  jobs.write(job.id, fields)
  scheduler.enqueue(jobs.load(job.id), { event = 'job.retried' })
end
