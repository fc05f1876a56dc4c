--[[
  Changes a batch's limits, pauses or resumes it, or has its failed final_verify or branch check run again.

  args     id, fields (false removes a field), paused (true or false, if it is to change), rerun_final_verify
  returns  the queue changes
]]
--- @include jobs/follow-up

local batch, key = batches.load(args.id), keys.batch(args.id)
if not batch then return follow_up.flush({}) end
hash.write(key, args.fields)
if next(args.fields) then events.emit('batch.limits_changed', nil, args.id) end

if args.paused and batch.paused ~= 'user' then batches.pause(args.id, 'user') end
if args.paused == false then
  -- A user who resumes a batch that paused itself has seen its first failures, so they must not pause it again.
  if batch.paused == 'deaths' then hash.write(key, { proven = 1 }) end
  if canary.is_over(batch) then canary.remove(args.id) end
  batches.resume(batch)
end
if args.rerun_final_verify and batch.check_error then hash.write(key, { checked = false }) end
if args.rerun_final_verify and batch.branch_error then branch_checks.invalidate(args.id) end

changes.dirty_batches[args.id] = true
return follow_up.flush({})
