--[[
  Holds a landed job to account without a new commit.

  args     id, fence (the job's, as it was read), verdict (see lib/take-back.lua), owner = { id, fence }, and sequel:
           'mend'   it gets another attempt, on the branch as it is now
           'undone' it dies, and the branch no longer has its changes anyway
           'stuck'  it dies, and its changes cannot be taken off the branch
  returns  { verdict: 'revoked', 'changed' or 'done' }, concluded
]]
--- @include conclude
--- @include owner
--- @include take-back

if args.owner and not owned(args.owner.id, args.owner.fence) then return conclude({ verdict = 'revoked' }) end
local job = load_job(args.id)
if not is_as_read(job, args.fence) then return conclude({ verdict = 'changed' }) end

-- All that its files hold is on the branch and stays there, so its next attempt starts from the tip.
if job.state == 'succeeded' and args.sequel ~= 'undone' then redis.call('DEL', key('job', args.id, 'snapshot')) end

if args.sequel ~= 'mend' then
  take_back(args.id, args.verdict, args.sequel == 'undone')
  return conclude({ verdict = 'done' })
end

local error = { reason = args.verdict.reason, message = args.verdict.message }
local data = cjson.encode(error)
open_next_round(args.id)
add_error(args.id, error)
redis.call('HINCRBY', key('job', args.id), 'failed_attempts', 1)
write(key('job', args.id), { note = args.verdict.note, spent_turns = job.turns, worked_ms = 0 })
count(1, 'job_retries', error.reason)
enqueue(load_job(args.id), { event = 'job.retrying', data = data })
return conclude({ verdict = 'done' })
