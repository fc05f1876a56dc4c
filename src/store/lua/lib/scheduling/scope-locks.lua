--[[
  Treats scopes as read and write locks on one branch. A job requests a lock for each entry of its scope, and may run
  when no conflicting lock is ahead of one of its own. Waiting locks are in the order that was fixed at submission.
  Granted locks are ahead of them all, so a dead job that is retried waits for the jobs that overtook it.
  A job waits only for an earlier job or for one that may run, so there is no deadlock.

  A lock is stored as { mode, shape }, where `shape` is its pattern as JSON text. It is indexed 'at' the deepest folder
  that its pattern names without a wildcard, and 'below' each folder above that one. Finding its conflicts therefore
  takes one lookup for each of those folders.
]]
--- @include jobs/changes
--- @include scheduling/globs
local scope_locks = {}

-- After this many comparisons in one index, the next lock is assumed to conflict.
local MAX_COMPARISONS = 200

local function locks_of(job)
  local locks = cjson.decode(jobs.get(job.id, 'scope_locks'))
  for _, lock in ipairs(locks) do
    lock.pattern, lock.folders = cjson.decode(lock.shape), { '' }
    for depth, segment in ipairs(lock.pattern) do
      if #segment ~= 1 then break end
      lock.folders[depth + 1] = lock.folders[depth] .. '/' .. segment[1]
    end
  end
  return locks
end

local function lock_index_key(job, mode, relation, folder)
  return keys.of('scope', job.branch_digest, mode, relation, folder)
end

-- Has one page of the jobs that wait for this job's scope reconciled. `min` is the page's start, as ZRANGE BYLEX takes it.
function scope_locks.wake_waiters(id, min)
  local page, has_more = changes.next_page(keys.job(id, 'waiters'), min, '+', 'BYLEX')
  for _, member in ipairs(page) do
    changes.mark_dirty(jobs.id_of_member(member))
  end
  if has_more then changes.continue_later('scope_waiters', id, page[1] and '(' .. page[#page] or min) end
end

-- Sets all of a job's locks to 'waiting' or 'granted', or releases them if `status` is nil.
function scope_locks.set_status(job, status)
  if not job.branch_digest or job.scope_lock_status == status then return end
  for _, lock in ipairs(locks_of(job)) do
    local member = job.id .. ' ' .. lock.shape
    for depth, folder in ipairs(lock.folders) do
      local index = lock_index_key(job, lock.mode, depth == #lock.folders and 'at' or 'below', folder)
      if status then
        redis.call('ZADD', index, status == 'granted' and '0' or job.order, member)
      else
        redis.call('ZREM', index, member)
      end
    end
  end
  if status ~= 'granted' then scope_locks.wake_waiters(job.id, '-') end
  job.scope_lock_status = status
  jobs.write(job.id, { scope_lock_status = status or false })
end

-- Returns the id and the order of the last job in one index that is ahead of `job` and conflicts with `lock`.
local function last_conflict(index, job, lock)
  -- The nearest lock usually conflicts, so it is read alone first.
  for _, count in ipairs({ 1, MAX_COMPARISONS + 1 }) do
    local page = redis.call('ZRANGE', index, '(' .. job.order, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, count, 'WITHSCORES')
    for i = 1, #page, 2 do
      local id, shape = page[i]:match('^(%S+) (.*)$')
      if i > 2 * MAX_COMPARISONS or globs.may_overlap(lock.pattern, cjson.decode(shape)) then return id, tonumber(page[i + 1]) end
    end
    if #page == 0 then return nil end
  end
end

-- Returns the id of a job whose locks block this job, or nil. It picks the one that will probably end last, so that
-- each job in a long queue is woken about once.
function scope_locks.find_blocker(job)
  local blocker, latest = nil, -1
  local function search(index, lock)
    local id, order = last_conflict(index, job, lock)
    if id and order > latest then blocker, latest = id, order end
  end
  for _, lock in ipairs(locks_of(job)) do
    for _, mode in ipairs(lock.mode == 'write' and { 'write', 'read' } or { 'write' }) do
      for _, folder in ipairs(lock.folders) do
        search(lock_index_key(job, mode, 'at', folder), lock)
      end
      search(lock_index_key(job, mode, 'below', lock.folders[#lock.folders]), lock)
    end
  end
  return blocker
end
