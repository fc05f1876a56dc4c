--[[
  Records the batch that a schedule's run has submitted, or what went wrong in it.

  args     name, ran_at, and batch_id or error
  returns  whether that run is still its last
]]
local schedule_key = key('schedule', args.name)
local schedule = read(schedule_key, 'ran_at', 'owes', 'batch_id')
if tonumber(schedule.ran_at) ~= args.ran_at then return false end
-- Several processes may try to submit, and one's success counts for more than another's failure.
if not schedule.batch_id then write(schedule_key, { batch_id = args.batch_id, error = args.error or false }) end
if schedule.owes == 'submit' then write(schedule_key, { owes = false }) end
return true
