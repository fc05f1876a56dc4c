--[[
  Creates or replaces a schedule. If its times and its action are unchanged, its latest window is kept, with the new
  length. Any other change ends the latest run, and that run's jobs then follow the new schedule.

  args     name, spec (JSON text), action ('retry' or 'submit'), timing (its cron and time zone), window (ms), next_at
  returns  the queue changes
]]
--- @include jobs/follow-up

local key = keys.schedule(args.name)
-- `owes` is the latest run's pending action. `cut_short` is the `ran_at` of a run that a change has ended.
local old = hash.read(key, 'spec', 'action', 'timing', 'ran_at', 'closes_at', 'owes', 'cut_short')
if old.spec == args.spec then return follow_up.flush({}) end

hash.write(key, { spec = args.spec, action = args.action, timing = args.timing, version = redis.call('INCR', keys.SEQUENCE) })
if redis.call('SADD', keys.of('schedules'), args.name) == 1 then hash.write(key, { created_at = now }) end
-- With the same timing, `next_at` stays as it is, because replacing it would lose a run that is due.
if old.timing ~= args.timing then hash.write(key, { next_at = args.next_at }) end
if not old.ran_at then return follow_up.flush({}) end

local keeps_window = old.timing == args.timing and old.action == args.action and old.closes_at and old.cut_short ~= old.ran_at
local closes_at = args.window and (keeps_window and old.ran_at + args.window or math.min(old.closes_at or now, now))
hash.write(key, { closes_at = closes_at or false })
if not (keeps_window and closes_at) then
  hash.write(key, { cut_short = old.ran_at, owes = old.owes == 'submit' and args.action == 'submit' and 'submit' })
end
if not closes_at or closes_at > now then
  redis.call('HINCRBY', key, 'resumed', windows.count_waiters(args.name))
  windows.wake_waiters(args.name)
end
return follow_up.flush({})
