--[[
  Replaces the limits, unless they have changed since they were read. Waiting jobs get to try the new ones.

  args     revision (as read), file, overrides, in_force (each JSON text), paused, max_concurrent
  returns  whether it did
]]
--- @include events
--- @include rooms

local before = read(key('limits'), 'revision', 'in_force')
if tonumber(before.revision or 0) ~= args.revision then return false end
write(key('limits'), {
  revision = args.revision + 1,
  file = args.file,
  overrides = args.overrides,
  in_force = args.in_force,
  paused = args.paused and 1,
  max_concurrent = args.max_concurrent,
})
if before.in_force and before.in_force ~= args.in_force then
  open_rooms(redis.call('ZRANGE', key('rooms'), 0, -1))
  emit('limits.changed')
end
return true
