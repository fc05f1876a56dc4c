--[[
  Saves transcript entries and files atomically. `revision` counts a job's checkpoints, so a checkpoint that is sent
  again after a lost reply is applied only once.

  args       id, fence, revision, fields (of the job; false removes a field), snapshot_id, events = { { type, data } },
             state_lines, resets_state
  ARGV[2]    the snapshot, if snapshot_id is given
  ARGV[3..]  the entries, and then `state_lines` lines of the runner's own state, which replace the old if `resets_state`
  returns    false if the attempt no longer owns the job, or cannot continue it
]]
--- @include core/events
--- @include jobs/jobs

local job = jobs.read_if_owner(args.id, args.fence, 'revision', 'batch_id')
if not job then return false end
local revision = tonumber(job.revision or 0)
if revision == args.revision then return true end
-- Redis has lost its last writes in a power cut or a failover. Continuing would leave a gap in the transcript.
if revision ~= args.revision - 1 then return false end

-- The writes that need memory come first, because a Redis that is out of memory refuses only a script's first write.
if args.snapshot_id then
  redis.call('HSET', keys.job(args.id, 'snapshot'), 'id', args.snapshot_id)
  -- Writing the data on commit spares the undo log a copy of the old snapshot, which can be large.
  script.on_commit('HSET', keys.job(args.id, 'snapshot'), 'data', assert(ARGV[2]))
end
local last_entry = #ARGV - (args.state_lines or 0)
if last_entry > 2 then redis.call('RPUSH', keys.job(args.id, 'transcript'), unpack(ARGV, 3, last_entry)) end
if args.resets_state then redis.call('DEL', keys.job(args.id, 'state')) end
for i = last_entry + 1, #ARGV do
  redis.call('RPUSH', keys.job(args.id, 'state'), ARGV[i])
end
args.fields.revision, args.fields.crashes = string.format('%d', args.revision), '0'
jobs.write(args.id, args.fields)
for _, event in ipairs(args.events) do
  events.emit(event.type, args.id, job.batch_id, event.data)
end
return true
