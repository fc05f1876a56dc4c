--[[
  Starts an attempt. A BullMQ entry is valid for one claim, and its fence then marks all of that attempt's writes.

  args     id, fence, worker, lease, token (unique to this claim, so that the claim can be sent again)
  returns  the queue changes, and: { record }; or { stalled } if the entry was claimed before and never released; or
           nothing more if the entry is out of date, or if a window, the batch or a lock makes the job wait again
]]
--- @include jobs/follow-up
--- @include jobs/records

-- Counts an attempt that resumes from a checkpoint, and the tokens that it need not pay for again.
-- Each token counts once, however often the job resumes.
local function count_resume(record)
  local paid = (record.input_tokens or 0) + (record.cache_write_tokens or 0) + (record.output_tokens or 0)
  local kept = paid - (record.cut_tokens or 0)
  -- A retry from files or from scratch starts a new conversation, and so saves no tokens.
  local keeps_conversation = redis.call('LLEN', keys.job(record.id, 'transcript')) > tonumber(record.conversation_at or 0)
  metrics.count(1, 'job_resumes')
  if keeps_conversation then metrics.count(kept - (record.tokens_at_resume or 0), 'tokens_saved') end
  jobs.write(record.id, { tokens_at_resume = kept })
end

local job = jobs.load(args.id)
if not job or tonumber(job.fence) ~= args.fence or jobs.ENDED[job.state] then return follow_up.flush({}) end
if job.state == 'running' then
  local is_resent = jobs.get(args.id, 'claim_token') == args.token
  return follow_up.flush(is_resent and { record = records.job(args.id) } or { stalled = true })
end

local batch = job.batch_id and not job.is_final_verify and batches.load(job.batch_id)
-- All the entries of a batch with `run_at` become due together. They go back to the batch's ready sets, or no other
-- batch would get a turn.
local is_sent_back = batch and (job.waiting_on == 'schedule' or not dispatcher.may_start(batch, job))
local wait = windows.wait_of(job) or is_sent_back and scheduler.ready_wait(job) or named_locks.acquire(job)
if wait then
  job_state.set(job, 'queued', { wait = wait })
  return follow_up.flush({})
end

local fields = { worker = args.worker, claim_token = args.token, started_at = job.started_at or now }
job_state.set(job, 'running', { event = 'job.started', fields = fields })
redis.call('SADD', keys.worker(args.worker, 'jobs'), args.id)
script.defer(args.worker, function(worker) redis.call('ZADD', keys.WORKERS, now + args.lease, worker) end)
if batch then canary.count_start(batch, job) end

local record = records.job(args.id)
if record.revision then count_resume(record) end
return follow_up.flush({ record = record })
