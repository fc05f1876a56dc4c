--[[
  Writes a publication's fields for the holder of its lease, and sets when it is next due.

  args     id, fence, fields (false removes a field), due_in (if absent, it is never due again)
  returns  whether the caller still held the lease
]]
--- @include core/events
--- @include core/hash
--- @include core/metrics
--- @include scheduling/stopped-batches

local key, due = keys.batch(args.id), keys.of('publications')
if tonumber(redis.call('HGET', key, 'publication_fence')) ~= args.fence then return false end
hash.write(key, args.fields)
if args.due_in then
  redis.call('ZADD', due, now + args.due_in, args.id)
else
  redis.call('ZREM', due, args.id)
end
local state = args.fields.publication_state
if state then
  stopped_batches.update(args.id)
  metrics.count(1, 'publications', state)
  events.emit('publication.' .. state, nil, args.id)
end
return true
