--[[
  Creates or replaces a schedule. If its times and its action stay the same, its last window is kept, at the new
  length. Any other change ends the last run, whose jobs then keep to the new schedule.

  args     name, spec (JSON text), action ('retry' or 'submit'), timing (its cron and zone), window (ms), next_at
  returns  {}, concluded
]]
--- @include conclude
--- @include wake-waiters

local schedule_key = key('schedule', args.name)
local old = read(schedule_key, 'spec', 'action', 'timing', 'ran_at', 'closes_at', 'owes', 'cut_short')
if old.spec == args.spec then return conclude({}) end

write(schedule_key, { spec = args.spec, action = args.action, timing = args.timing, version = redis.call('INCR', key('seq')) })
if redis.call('SADD', key('schedules'), args.name) == 1 then write(schedule_key, { created_at = now }) end
-- Otherwise a run that is due would be lost.
if old.timing ~= args.timing then write(schedule_key, { next_at = args.next_at }) end
if not old.ran_at then return conclude({}) end

local is_kept = old.timing == args.timing and old.action == args.action and old.closes_at and old.cut_short ~= old.ran_at
local closes_at = args.window and (is_kept and old.ran_at + args.window or math.min(old.closes_at or now, now))
write(schedule_key, { closes_at = closes_at or false })
if not (is_kept and closes_at) then
  write(schedule_key, { cut_short = old.ran_at, owes = old.owes == 'submit' and args.action == 'submit' and 'submit' })
end
if not closes_at or closes_at > now then redis.call('HINCRBY', schedule_key, 'resumed', wake_waiters(args.name)) end
return conclude({})
