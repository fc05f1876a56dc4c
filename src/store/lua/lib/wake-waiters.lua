--- @include move

-- Lets the jobs that wait for a schedule's window go on. Returns how many there are.
local function wake_waiters(name)
  local waiters = redis.call('ZRANGE', key('schedule', name, 'waiting'), 0, -1)
  for _, waiter in ipairs(waiters) do
    look_again(id_in(waiter))
  end
  return #waiters
end
