--[[
  Cancels the next chunk of a cancelled batch's jobs, which must all have records. Any process may run the next chunk.

  args     id, limit
  returns  { again: whether to run this again at once } and the queue changes
]]
--- @include jobs/follow-up

-- Returns whether the job was stopped. A job that is only reworking its result goes back to 'succeeded'.
local function stop(job)
  local has_result = job.commits or redis.call('HEXISTS', keys.job(job.id), 'result') == 1
  if has_result and not job.committed and job.state ~= 'dead' then
    job_state.set(job, 'succeeded', {})
    job_state.notify_worker(job)
    return true
  end
  return job_state.cancel(job)
end

for _, id in ipairs({ jobs.final_verify_id(args.id), jobs.sync_id(args.id) }) do
  local hidden = jobs.load(id)
  if hidden and hidden.state and not jobs.ENDED[hidden.state] then job_state.cancel(hidden) end
end

local stopped, landing = 0, 0
-- Queued jobs are cancelled first, because they would take the slots that the running jobs free.
for _, state in ipairs({ 'queued', 'running', 'dead' }) do
  for _, id in ipairs(redis.call('ZRANGE', keys.index(args.id, state), 0, args.limit - 1)) do
    if stop(jobs.load(id)) then
      stopped = stopped + 1
    elseif state ~= 'dead' then
      landing = landing + 1
    end
  end
  if stopped > 0 then break end
end
changes.dirty_batches[args.id] = true

-- The batch stays in progress while a job is landing, because the push can still fail and the job must then be cancelled.
if stopped + landing == 0 then redis.call('SREM', keys.BATCHES_IN_PROGRESS, args.id) end
return follow_up.flush({ again = stopped > 0 })
