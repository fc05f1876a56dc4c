-- A job that a schedule has started runs only while that schedule's window is open.

-- Nil if the job may run now, or else its wait. A schedule that was deleted holds nothing back, and a landing that is
-- past its commit point is seen through.
local function wait_for_window(job)
  if not job.schedule or job.committed then return nil end
  local closes_at = redis.call('HGET', key('schedule', job.schedule), 'closes_at')
  if not closes_at or tonumber(closes_at) > now then return nil end
  local detail = 'The next window of the schedule "' .. job.schedule .. '"'
  return { on = 'schedule', detail = detail, held = key('schedule', job.schedule, 'waiting') }
end
