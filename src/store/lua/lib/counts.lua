-- A batch's own jobs in one state, or in 'all'. Their children are not counted.
local function count_in(batch_id, state)
  local yet_to_unfold = (state == 'queued' or state == 'all') and redis.call('LLEN', key('intake', batch_id)) or 0
  return redis.call('ZCARD', key('index', batch_id, state)) + yet_to_unfold
end

-- Adds to a tally that leaves no field behind at zero.
local function tally(hash, field, change)
  if redis.call('HINCRBY', hash, field, change) == 0 then redis.call('HDEL', hash, field) end
end
