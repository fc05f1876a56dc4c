-- A room holds the jobs that wait for one thing, such as a parked provider. They have no ticket, so any number can
-- wait at no cost. When a room's time comes it lets one job out, then two, then four, until one of them comes back.

--- @include job

-- `rooms` are { name, as_of, ms }: what the gate said, and when. A room may have opened since, and must not shut again.
local function enter_rooms(job, rooms)
  local opened_at = tonumber(redis.call('GET', key('rooms', 'opened_at')) or 0)
  local names = {}
  for i, room in ipairs(rooms) do
    names[i] = room.name
    redis.call('ZADD', key('room', room.name), job.rank, seat(job))
    if opened_at >= room.as_of then
      redis.call('ZADD', key('rooms'), now, room.name)
    else
      redis.call('ZADD', key('rooms'), room.as_of + room.ms, room.name)
      redis.call('HDEL', key('rooms', 'tranche'), room.name)
    end
  end
  return names
end

local function leave_rooms(job, rooms)
  for _, room in ipairs(rooms) do
    redis.call('ZREM', key('room', room), seat(job))
  end
end

-- Says that the wait is probably over.
local function open_rooms(names)
  redis.call('SET', key('rooms', 'opened_at'), now)
  for _, name in ipairs(names) do
    if redis.call('ZADD', key('rooms'), 'XX', 'CH', now, name) == 1 then
      redis.call('HSET', key('rooms', 'tranche'), name, 32)
    end
  end
end
