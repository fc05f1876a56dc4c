--[[
  Everything that /metrics shows, at one moment. Its cost does not grow with the number of jobs.

  args     states, waits
  returns  { jobs: by state; waiting: by cause; counters; workers; limits: JSON text }
]]
local jobs, waiting = {}, { slot = 0, paused = 0 }
for _, state in ipairs(args.states) do
  jobs[state] = redis.call('ZCARD', key('index', 'all', state))
end

local for_a_slot = redis.call('HEXISTS', key('limits'), 'paused') == 1 and 'paused' or 'slot'
for _, wait in ipairs(args.waits) do
  local all = redis.call('ZCARD', key('waiting', wait))
  local due = wait == 'slot' and all or redis.call('ZCOUNT', key('waiting', wait), '-inf', now)
  waiting[wait] = (waiting[wait] or 0) + all - due
  waiting[for_a_slot] = waiting[for_a_slot] + due
end

return {
  jobs = jobs,
  waiting = waiting,
  counters = read_all(key('counters')),
  workers = redis.call('ZCOUNT', key('workers'), now, '+inf'),
  limits = redis.call('HGET', key('limits'), 'in_force') or nil,
}
