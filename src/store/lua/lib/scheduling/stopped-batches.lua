-- Indexes the batches that are paused, incomplete or held up, or whose publication has failed, in order of submission.
--- @include core/hash
--- @include core/keys
local stopped_batches = {}

stopped_batches.KEY = keys.of('batches', 'stopped')

local function has_stopped(batch)
  if batch.state == 'incomplete' or batch.publication_state == 'failed' then return true end
  return batch.state == 'running' and (batch.paused or batch.branch_wait and batch.branch_check_for == batch.changes)
end

-- Call this after a change to any field that it reads.
function stopped_batches.update(id)
  local batch = hash.read(keys.batch(id), 'state', 'paused', 'publication_state', 'branch_wait', 'branch_check_for', 'changes')
  local position = has_stopped(batch) and redis.call('ZSCORE', keys.of('batches'), id)
  if position then
    redis.call('ZADD', stopped_batches.KEY, position, id)
  else
    redis.call('ZREM', stopped_batches.KEY, id)
  end
end
