--[[
  Requeues a succeeded job with a person's note, and with fresh attempts and turns. Its commits stay on the branch, so
  its dependents are not disturbed, and its correction lands as a further commit.

  args     id, message, note (the message, as the agent is told it)
  returns  { queued: false if the job has not succeeded, or its batch was cancelled } and the queue changes
]]
--- @include core/json
--- @include jobs/follow-up
--- @include jobs/landed-jobs
--- @include jobs/retries

local job = jobs.load(args.id)
if not job or job.state ~= 'succeeded' then return follow_up.flush({ queued = false }) end
local batch = job.batch_id and batches.load(job.batch_id) or {}
if batch.cancelled then return follow_up.flush({ queued = false }) end

landed_jobs.start_next_round(job.id)
-- The report takes every other round that has no revert for a failure of final_verify.
redis.call('HINCRBY', keys.job(job.id), 'sent_back', 1)
-- Everything in a landed job's snapshot is on the branch, so its next attempt starts from the branch's tip.
if job.commits then redis.call('DEL', keys.job(job.id, 'snapshot')) end
-- A failed attempt replaces the note, so the message is also kept for an agent that starts over.
local messages = json.decode_or(jobs.get(job.id, 'retry_messages'), {})
if messages[#messages] ~= args.message then messages[#messages + 1] = args.message end
retries.requeue(job, 'checkpoint', { note = args.note, retry_messages = cjson.encode(messages) })
return follow_up.flush({ queued = true })
