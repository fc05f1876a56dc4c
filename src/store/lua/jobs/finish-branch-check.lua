--[[
  Records how a batch's branch check ended, and schedules the next.

  args     id, phase and changes (as they were read), retry (in milliseconds), and at most one of
             missing  a message that says which work is missing from a batch that has ended
             wait     a message that says why the repository cannot be read yet
             failure  a message that says why the check failed
  returns  the queue changes
]]
--- @include jobs/follow-up
--- @include scheduling/branch-checks
--- @include scheduling/stopped-batches

-- A check may fail because of its machine, so the batch gives up only after several in a row.
local MAX_FAILURES = 3

local key, phase = keys.batch(args.id), branch_checks.phase_of(args.id)
local finished_at = redis.call('ZSCORE', keys.FINISHED, args.id)

local function error_of(message)
  return message and cjson.encode({ reason = 'landing_failed', message = message, at = now }) or false
end

if phase == 'ending' and args.phase == 'ending' then
  if args.wait or args.failure and redis.call('HINCRBY', key, 'branch_failures', 1) < MAX_FAILURES then
    hash.write(key, { branch_wait = args.wait or args.failure })
    stopped_batches.update(args.id)
    redis.call('ZADD', branch_checks.DUE, now + args.retry, args.id)
    return follow_up.flush({})
  end
  hash.write(key, { branch_checked = args.changes, branch_error = error_of(args.failure), branch_failures = false, branch_wait = false })
  changes.dirty_batches[args.id] = true
elseif args.phase == 'ended' and finished_at and not args.wait and not args.failure then
  local recorded = json.decode_or(redis.call('HGET', key, 'branch_error'), {})
  if recorded.message ~= args.missing then
    hash.write(key, { branch_error = error_of(args.missing) })
    changes.dirty_batches[args.id] = true
  end
end

local result = follow_up.flush({})
-- People delete the branches that they do not want, so a batch that has once succeeded still expires.
if phase == 'ended' and redis.call('HGET', key, 'state') ~= 'running' then redis.call('ZADD', keys.FINISHED, finished_at, args.id) end
branch_checks.reschedule(args.id, phase == 'running' and args.failure)
return result
