--[[
  A wait queue holds the jobs that wait for one thing, such as a parked provider. They have no BullMQ entry, so any
  number can wait at no cost. At the queue's wake-up time, jobs/release-wait-queues.lua releases them in groups that
  double in size, until one of them has to wait again.
]]
--- @include jobs/jobs
local wait_queues = {}

-- This is the size of the first group when there is reason to think that the wait is over. Otherwise it is one job.
local WOKEN_RELEASE_SIZE = 32

-- Adds a job to each of `queues`, and returns their names. A queue is { name, as_of, ms }: at the time `as_of`, or
-- else now, the job was told to wait for `ms`. If any queue has been woken since then, that advice is out of date and the
-- job retries now.
function wait_queues.enter(job, queues)
  local woken_at = tonumber(redis.call('GET', keys.WAIT_QUEUES_WOKEN_AT) or 0)
  local names = {}
  for i, queue in ipairs(queues) do
    names[i] = queue.name
    redis.call('ZADD', keys.wait_queue(queue.name), job.rank, jobs.sort_member(job))
    local as_of = queue.as_of or now
    if woken_at >= as_of then
      redis.call('ZADD', keys.WAIT_QUEUE_WAKE_TIMES, now, queue.name)
    else
      redis.call('ZADD', keys.WAIT_QUEUE_WAKE_TIMES, as_of + queue.ms, queue.name)
      redis.call('HDEL', keys.WAIT_QUEUE_RELEASE_SIZES, queue.name)
    end
  end
  return names
end

function wait_queues.leave(job, names)
  for _, name in ipairs(names) do
    redis.call('ZREM', keys.wait_queue(name), jobs.sort_member(job))
  end
end

-- Changes a queue's wake-up time, if the queue exists. Returns whether the time changed.
function wait_queues.reschedule(name, wake_at)
  return redis.call('ZADD', keys.WAIT_QUEUE_WAKE_TIMES, 'XX', 'CH', wake_at, name) == 1
end

-- Wakes the named queues now, because their wait is probably over.
function wait_queues.wake(names)
  redis.call('SET', keys.WAIT_QUEUES_WOKEN_AT, now)
  for _, name in ipairs(names) do
    if wait_queues.reschedule(name, now) then redis.call('HSET', keys.WAIT_QUEUE_RELEASE_SIZES, name, WOKEN_RELEASE_SIZE) end
  end
end

function wait_queues.wake_all()
  wait_queues.wake(redis.call('ZRANGE', keys.WAIT_QUEUE_WAKE_TIMES, 0, -1))
end
