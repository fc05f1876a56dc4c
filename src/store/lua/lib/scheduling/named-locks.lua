--[[
  Named locks protect things outside the repository. A job takes all of its locks or none when it first gets a slot,
  and keeps them until it ends. No other job is in its way by then, so a holder never waits for a job that wants its lock.
]]
--- @include scheduling/scheduler
local named_locks = {}

-- A release wakes the first waiter at once. The others wake after HANDOVER_MS, in case that job cannot use the lock yet.
local HANDOVER_MS, RECHECK_MS = 1000, 60000

local function queue_name(lock)
  return ':lock:' .. lock
end

-- Takes the job's locks and returns nil, or takes none and returns the job's wait.
function named_locks.acquire(job)
  if not job.locks then return nil end
  local locks = cjson.decode(job.locks)
  for _, lock in ipairs(locks) do
    local holder = redis.call('HGET', keys.LOCKS, lock)
    if holder and holder ~= job.id then
      local queue = { name = queue_name(lock), as_of = now + 1, ms = RECHECK_MS }
      return { on = 'scope', detail = 'The lock "' .. lock .. '"', queues = { queue } }
    end
  end
  for _, lock in ipairs(locks) do
    redis.call('HSET', keys.LOCKS, lock, job.id)
    wait_queues.reschedule(queue_name(lock), now + RECHECK_MS)
  end
end

function named_locks.release(job)
  if not job.locks then return end
  for _, lock in ipairs(cjson.decode(job.locks)) do
    if redis.call('HGET', keys.LOCKS, lock) == job.id then
      redis.call('HDEL', keys.LOCKS, lock)
      wait_queues.reschedule(queue_name(lock), now + HANDOVER_MS)
      local first = redis.call('ZRANGE', keys.wait_queue(queue_name(lock)), 0, 0)[1]
      if first then scheduler.enqueue(jobs.load(jobs.id_of_member(first)), {}) end
    end
  end
end
