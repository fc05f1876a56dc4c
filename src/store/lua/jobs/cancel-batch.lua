--[[
  Marks a batch as cancelled. unfold-batch.lua then cancels its jobs.

  args     id
  returns  'missing', 'too_late' or 'done'
]]
local state = redis.call('HGET', key('batch', args.id), 'state')
if not state then return 'missing' end
if state == 'succeeded' then return 'too_late' end
write(key('batch', args.id), { cancelled = 1 })
redis.call('SADD', key('batches', 'unfolding'), args.id)
return 'done'
