--[[
  Releases the next group of jobs from each wait queue that is due. See lib/scheduling/wait-queues.lua.

  args     interval (between groups, in milliseconds), max_release_size
  returns  the queue changes
]]
--- @include jobs/follow-up

local MAX_QUEUES = 8

for _, name in ipairs(redis.call('ZRANGE', keys.WAIT_QUEUE_WAKE_TIMES, '-inf', now, 'BYSCORE', 'LIMIT', 0, MAX_QUEUES)) do
  local size = tonumber(redis.call('HGET', keys.WAIT_QUEUE_RELEASE_SIZES, name) or 1)
  for _, member in ipairs(redis.call('ZRANGE', keys.wait_queue(name), 0, size - 1)) do
    scheduler.enqueue(jobs.load(jobs.id_of_member(member)), {})
  end
  if redis.call('EXISTS', keys.wait_queue(name)) == 1 then
    redis.call('ZADD', keys.WAIT_QUEUE_WAKE_TIMES, now + args.interval, name)
    redis.call('HSET', keys.WAIT_QUEUE_RELEASE_SIZES, name, math.min(2 * size, args.max_release_size))
  else
    redis.call('ZREM', keys.WAIT_QUEUE_WAKE_TIMES, name)
    redis.call('HDEL', keys.WAIT_QUEUE_RELEASE_SIZES, name)
  end
end
return follow_up.flush({})
