-- A job that a schedule has started runs only while that schedule's window is open.
--- @include jobs/changes
local windows = {}

-- A schedule that has no window, or that was deleted, counts as open.
local function is_open(name)
  local closes_at = redis.call('HGET', keys.schedule(name), 'closes_at')
  return not closes_at or tonumber(closes_at) > now
end

-- Returns the job's wait for the next window, or nil if it may run now. A landing past its commit point always finishes.
function windows.wait_of(job)
  if not job.schedule or job.committed or is_open(job.schedule) then return nil end
  local detail = 'The next window of the schedule "' .. job.schedule .. '"'
  return { on = 'schedule', detail = detail, set = keys.schedule(job.schedule, 'waiting') }
end

function windows.count_waiters(name)
  return redis.call('ZCARD', keys.schedule(name, 'waiting'))
end

-- Has one page of the jobs that wait for an open window reconciled. They leave the set before the next page is read.
function windows.wake_waiters(name)
  if not is_open(name) then return end
  local page, has_more = changes.next_page(keys.schedule(name, 'waiting'), '-inf', '+inf', 'BYSCORE')
  for _, member in ipairs(page) do
    changes.mark_dirty(jobs.id_of_member(member))
  end
  if has_more then changes.continue_later('window', name) end
end
