-- Indexes the dead letters, in the order in which they died. A dead letter is a dead job that can be retried, which
-- excludes children and final_verify jobs.
--- @include jobs/job-errors
local dead_letters = {}

local function index_keys(job, reason)
  local found = {}
  for _, owner in ipairs({ 'all', job.batch_id }) do
    found[#found + 1], found[#found + 2] = keys.dead_letters(owner, 'all'), keys.dead_letters(owner, reason)
  end
  return found
end

function dead_letters.add(job)
  local reason, position = job_errors.last(job.id).reason, redis.call('INCR', keys.SEQUENCE)
  jobs.write(job.id, { dead_reason = reason })
  for _, index in ipairs(index_keys(job, reason)) do
    redis.call('ZADD', index, position, job.id)
  end
end

function dead_letters.remove(job)
  jobs.write(job.id, { dead_reason = false })
  for _, index in ipairs(index_keys(job, job.dead_reason)) do
    redis.call('ZREM', index, job.id)
  end
end
