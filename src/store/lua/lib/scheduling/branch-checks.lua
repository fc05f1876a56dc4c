--[[
  Schedules a batch's branch checks, which confirm that its landed work is still on its branches. One follows soon after
  a landing, one must pass before the batch ends, and more follow a success at growing intervals until the batch expires.

  In the batch's hash, `branch_check_for` is the value of `changes` for which the last check before the end was
  requested, and `branch_checked` is the value for which it has run. `branch_retries` counts a running batch's failed
  checks in a row.
]]
--- @include core/hash
--- @include core/keys
local branch_checks = {}

-- The batches that have a check to come, by its time.
branch_checks.DUE = keys.of('branch-checks')

local MIN_INTERVAL_MS, MAX_INTERVAL_MS = 2000, 15 * 60 * 1000
-- After a success, the interval is this share of the time since.
local INTERVAL_SHARE = 0.1

function branch_checks.schedule(batch_id, delay)
  redis.call('ZADD', branch_checks.DUE, 'LT', now + (delay or MIN_INTERVAL_MS), batch_id)
end

function branch_checks.add_landing(job)
  local position = redis.call('ZSCORE', keys.batch(job.batch_id, 'landed'), job.id)
  redis.call('ZADD', keys.batch(job.batch_id, 'unchecked'), position, job.id)
  branch_checks.schedule(job.batch_id)
end

-- Makes the batch check its branches again before it ends.
function branch_checks.invalidate(batch_id)
  hash.write(keys.batch(batch_id), { branch_check_for = false, branch_checked = false })
end

-- Requests the check before the batch's end, unless one has run since its last job ended. Returns whether it is to come.
function branch_checks.ensure(batch)
  if batch.branch_checked == batch.changes then return false end
  local key = keys.batch(batch.id)
  batch.branch_error = nil
  hash.write(key, { branch_error = false })
  if redis.call('EXISTS', keys.batch(batch.id, 'landed')) == 0 then return false end
  if redis.call('HGET', key, 'branch_check_for') ~= batch.changes then
    hash.write(key, { branch_check_for = batch.changes })
    branch_checks.schedule(batch.id, 0)
  end
  return true
end

-- Returns 'running', 'ending' or 'ended', or nil if the batch needs no check. For 'ending' it also returns `changes`.
function branch_checks.phase_of(batch_id)
  local batch = hash.read(keys.batch(batch_id), 'state', 'cancelled', 'changes', 'branch_check_for', 'branch_checked')
  if not batch.state or batch.cancelled then return nil end
  if batch.state ~= 'running' then
    local is_watched = redis.call('ZSCORE', keys.FINISHED, batch_id) and redis.call('EXISTS', keys.batch(batch_id, 'tips')) == 1
    return is_watched and 'ended' or nil
  end
  local is_requested = batch.branch_check_for and batch.branch_check_for == batch.changes
  if is_requested and batch.branch_checked ~= batch.changes then return 'ending', batch.changes end
  return 'running'
end

-- Replaces the batch's scheduled check with the one that its phase needs, if any. A check that keeps failing, as when a
-- hook refuses the push of missing work, waits twice as long each time.
function branch_checks.reschedule(batch_id, has_failed)
  redis.call('ZREM', branch_checks.DUE, batch_id)
  if not has_failed then redis.call('HDEL', keys.batch(batch_id), 'branch_retries') end
  local phase = branch_checks.phase_of(batch_id)
  if phase == 'ending' then
    branch_checks.schedule(batch_id, 0)
  elseif phase == 'ended' then
    local age = now - redis.call('ZSCORE', keys.FINISHED, batch_id)
    branch_checks.schedule(batch_id, math.min(MAX_INTERVAL_MS, math.max(MIN_INTERVAL_MS, math.floor(age * INTERVAL_SHARE))))
  elseif phase and redis.call('EXISTS', keys.batch(batch_id, 'unchecked')) == 1 then
    local retries = has_failed and redis.call('HINCRBY', keys.batch(batch_id), 'branch_retries', 1) or 0
    branch_checks.schedule(batch_id, math.min(MAX_INTERVAL_MS, MIN_INTERVAL_MS * 2 ^ retries))
  end
end
