--- @include move

-- Returns false if the job is past cancelling. Its children and dependents follow when it is looked at again.
local function cancel_job(job)
  if job.state == 'cancelled' then return true end
  if job.committed or job.commits or job.state == 'succeeded' or job.state == 'skipped' then return false end
  move(job, 'cancelled', {})
  tell_worker(job)
  return true
end
