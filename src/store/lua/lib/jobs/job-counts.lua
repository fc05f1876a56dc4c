--- @include core/keys
local job_counts = {}

-- Counts a batch's members in one state, or in 'all'. A member that has no record yet counts as queued.
function job_counts.in_state(batch_id, state)
  local not_created = (state == 'queued' or state == 'all') and redis.call('LLEN', keys.submission(batch_id)) or 0
  return redis.call('ZCARD', keys.index(batch_id, state)) + not_created
end

-- Counts a batch's queued members, except those that wait for a dependency or a stage.
-- If this is zero and no member is running, all the queued members are waiting for dead jobs.
function job_counts.runnable(batch_id)
  local blocked = redis.call('HMGET', keys.batch(batch_id, 'waiting'), 'dependency', 'stage')
  return job_counts.in_state(batch_id, 'queued') - (blocked[1] or 0) - (blocked[2] or 0)
end
