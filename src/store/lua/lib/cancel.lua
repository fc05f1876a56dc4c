--- @include move

-- Returns the ticket that it made void, if any, or false if the job is past cancelling.
local function cancel_job(id)
  local job = read(key('job', id), 'state', 'worker', 'committed')
  if job.state == 'cancelled' then return nil end
  if job.committed or job.state == 'succeeded' or job.state == 'skipped' then return false end
  local ticket = ticket_for(id)
  move(id, 'cancelled', {})
  if job.worker then redis.call('PUBLISH', key('worker', job.worker, 'revoked'), id) end
  return ticket
end
