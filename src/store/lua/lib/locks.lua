--[[
  Named locks, for things outside the repository. A job takes all of its locks or none when it first gets a slot, and
  keeps them until it ends. By then no other job is in its way, so a holder never waits for one that wants its lock.
]]
--- @include enqueue

-- The first in line is woken at once. Its room opens soon after, in case that job has no use for the lock just now.
local HAND_OVER_MS, SHUT_MS = 1000, 60000

local function room_for(lock)
  return ':lock:' .. lock
end

-- Nil if the job now holds its locks, or else its wait.
local function take_locks(job)
  local locks = decode(job.locks, {})
  for _, lock in ipairs(locks) do
    local holder = redis.call('HGET', key('locks'), lock)
    if holder and holder ~= job.id then
      return { on = 'scope', detail = 'The lock "' .. lock .. '"', rooms = { { name = room_for(lock), as_of = now + 1, ms = SHUT_MS } } }
    end
  end
  for _, lock in ipairs(locks) do
    redis.call('HSET', key('locks'), lock, job.id)
    redis.call('ZADD', key('rooms'), 'XX', now + SHUT_MS, room_for(lock))
  end
end

local function release_locks(job)
  for _, lock in ipairs(decode(job.locks, {})) do
    if redis.call('HGET', key('locks'), lock) == job.id then
      redis.call('HDEL', key('locks'), lock)
      redis.call('ZADD', key('rooms'), 'XX', now + HAND_OVER_MS, room_for(lock))
      local first = redis.call('ZRANGE', key('room', room_for(lock)), 0, 0)[1]
      if first then enqueue(load_job(id_in(first)), {}) end
    end
  end
end
