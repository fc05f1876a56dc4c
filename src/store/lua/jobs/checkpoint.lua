--[[
  Saves transcript entries and files as one. `revision` counts a job's checkpoints, so one that is sent again after
  a lost answer is not applied twice.

  args      id, fence, revision, fields (of the job; false removes one), snapshot_id, events = { { type, data } }
  ARGV[2]   the snapshot, if snapshot_id is given
  ARGV[3..] the entries, and after them `state_lines` records of the runner's own, which replace its others if `resets_state`
  returns   false if the attempt no longer owns the job, or cannot go on with it
]]
--- @include events
--- @include owner

local job = owned(args.id, args.fence, 'revision', 'batch_id')
if not job then return false end
local revision = tonumber(job.revision or 0)
if revision == args.revision then return true end
-- Redis lost its last writes, to a power cut or a failover. Going on would leave a hole in the transcript.
if revision ~= args.revision - 1 then return false end

-- The largest write comes first: a Redis that is out of memory refuses a script only at its first write.
if args.snapshot_id then redis.call('HSET', key('job', args.id, 'snapshot'), 'id', args.snapshot_id, 'data', ARGV[2]) end
local last_entry = #ARGV - (args.state_lines or 0)
if last_entry > 2 then redis.call('RPUSH', key('job', args.id, 'transcript'), unpack(ARGV, 3, last_entry)) end
if args.resets_state then redis.call('DEL', key('job', args.id, 'state')) end
for i = last_entry + 1, #ARGV do
  redis.call('RPUSH', key('job', args.id, 'state'), ARGV[i])
end
args.fields.revision, args.fields.crashes = args.revision, 0
write(key('job', args.id), args.fields)
for _, event in ipairs(args.events) do
  emit(event.type, args.id, job.batch_id, event.data)
end
return true
