--[[
  Replaces the limits, unless they have changed since they were read. Waiting jobs are woken to try the new limits.

  args     revision (as it was read), paused, max_concurrent, and file, overrides and in_force as JSON text
  returns  whether the limits were replaced
]]
--- @include core/events
--- @include scheduling/pauses
--- @include scheduling/wait-queues

local before = hash.read(keys.LIMITS, 'revision', 'in_force')
if tonumber(before.revision or 0) ~= args.revision then return false end
hash.write(keys.LIMITS, {
  revision = args.revision + 1,
  file = args.file,
  overrides = args.overrides,
  in_force = args.in_force,
  paused = args.paused and 1,
  max_concurrent = args.max_concurrent,
})
pauses.record(keys.LIMITS, 'pauses', args.paused == true)
if before.in_force and before.in_force ~= args.in_force then
  wait_queues.wake_all()
  events.emit('limits.changed')
end
return true
