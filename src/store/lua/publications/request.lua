--[[
  Asks for a batch to be published. The new fence stops a run that is still working on an earlier request.

  args     id, request (JSON)
  returns  whether the batch exists
]]
--- @include core/events
--- @include core/hash
--- @include scheduling/stopped-batches

local key = keys.batch(args.id)
if redis.call('EXISTS', key) == 0 then return false end
hash.write(key, {
  publication_request = args.request, publication_state = 'running', publication_error = false, publication_waiting = false,
  publication_requested_at = now,
})
stopped_batches.update(args.id)
redis.call('HINCRBY', key, 'publication_fence', 1)
redis.call('ZADD', keys.of('publications'), now, args.id)
events.emit('publication.running', nil, args.id)
return true
