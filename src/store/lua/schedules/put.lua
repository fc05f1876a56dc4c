--[[
  Creates or replaces a schedule. A window that is open stays so.

  args     name, spec (JSON text), next_at
  returns  whether it is new
]]
local is_new = redis.call('SADD', key('schedules'), args.name) == 1
local schedule = key('schedule', args.name)
-- A repeated PUT must not lose a run that is due.
if redis.call('HGET', schedule, 'spec') ~= args.spec then write(schedule, { spec = args.spec, next_at = args.next_at }) end
if is_new then write(schedule, { created_at = now }) end
return is_new
