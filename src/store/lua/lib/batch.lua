--- @include events

local function count_in(batch_id, state)
  local waiting_for_records = state == 'queued' and redis.call('LLEN', key('intake', batch_id)) or 0
  return redis.call('ZCARD', key('index', batch_id, state)) + waiting_for_records
end

-- Brings a batch's state into line with its jobs'.
local function settle_batch(id)
  local batch = read(key('batch', id), 'state', 'cancelled')
  local state
  if count_in(id, 'running') > 0 or count_in(id, 'queued') > 0 then
    state = 'running'
  elseif batch.cancelled or count_in(id, 'cancelled') == count_in(id, 'all') then
    state = 'cancelled'
  else
    state = count_in(id, 'dead') > 0 and 'incomplete' or 'succeeded'
  end
  if state == batch.state then return end

  write(key('batch', id), { state = state, ended_at = state ~= 'running' and now })
  if state == 'succeeded' or state == 'cancelled' then redis.call('ZADD', key('finished'), now, id) end
  emit('batch.' .. state, nil, id)
end
