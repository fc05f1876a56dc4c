--[[
  Marks a batch as cancelled. cancel-batch-jobs.lua then cancels its jobs.

  args     id
  returns  'missing', 'too_late' or 'done'
]]
--- @include core/keys

local state = redis.call('HGET', keys.batch(args.id), 'state')
if not state then return 'missing' end
if state == 'succeeded' then return 'too_late' end
redis.call('HSET', keys.batch(args.id), 'cancelled', 1)
redis.call('SADD', keys.BATCHES_IN_PROGRESS, args.id)
return 'done'
