--[[
  Sends a landed job back to resolve its conflicts with the base. This is not its fault, so it spends no attempt.

  args     id, fence (the job's, as it was read), owner = { id, fence }, note, snapshot_id, assignment (as JSON text)
  ARGV[2]  the snapshot that has the conflicts
  returns  { result: 'revoked', 'changed' or 'done' } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/landed-jobs
--- @include scheduling/scheduler

if not jobs.read_if_owner(args.owner.id, args.owner.fence) then return follow_up.flush({ result = 'revoked' }) end
local job = jobs.load(args.id)
if not landed_jobs.is_unchanged(job, args.fence) then return follow_up.flush({ result = 'changed' }) end

job_state.assert_legal(job, 'queued')
landed_jobs.start_next_round(args.id)
hash.write(keys.job(args.id, 'snapshot'), { id = args.snapshot_id, data = ARGV[2] })
jobs.write(args.id, { note = args.note, assignment = args.assignment, spent_turns = job.turns or 0, worked_ms = 0 })
metrics.count(1, 'conflicts')
scheduler.enqueue(jobs.load(args.id), {})
return follow_up.flush({ result = 'done' })
