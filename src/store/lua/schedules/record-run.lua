--[[
  Records the batch that a schedule's run has submitted, or the run's error.

  args     name, ran_at, and batch_id or error
  returns  whether that run is still the schedule's latest
]]
--- @include core/hash
--- @include core/keys

local key = keys.schedule(args.name)
local schedule = hash.read(key, 'ran_at', 'owes', 'batch_id')
if tonumber(schedule.ran_at) ~= args.ran_at then return false end
-- Several processes may try to submit the batch, and one's failure must not overwrite another's success.
if not schedule.batch_id then hash.write(key, { batch_id = args.batch_id, error = args.error or false }) end
-- `owes` is the run's pending action.
if schedule.owes == 'submit' then hash.write(key, { owes = false }) end
return true
