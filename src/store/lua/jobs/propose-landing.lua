--[[
  This is the commit point of a landing or a revert. Git cannot check a fence, so this script checks it and records the
  commit. From then on the job cannot be cancelled, and any process that finds the record finishes the push.
  A branch has one such record at a time.

  args     id, branch (its digest), commit, and target and landing as JSON text
           owner = { id, fence }: the attempt that asks, unless a user does
           for a revert: fence (the job's, as it was read), rejection = { reason, message, note }, snapshot_id
  ARGV[2]  the commit's git data
  ARGV[3]  for a revert, the snapshot that the job keeps
  returns  'revoked', 'busy', 'changed' or 'recorded'
]]
--- @include jobs/landed-jobs

if args.owner and not jobs.read_if_owner(args.owner.id, args.owner.fence) then return 'revoked' end
local key = keys.of('landing', args.branch)
local pending = redis.call('HGET', key, 'commit')
if pending then return pending == args.commit and 'recorded' or 'busy' end
if args.rejection then
  if not landed_jobs.is_unchanged(jobs.load(args.id), args.fence) or landed_jobs.has_landed_dependent(args.id) then return 'changed' end
end

hash.write(key, {
  data = ARGV[2],
  job_id = args.id,
  commit = args.commit,
  landing = args.landing,
  [landed_jobs.REJECTION_FIELD] = args.rejection and cjson.encode(args.rejection),
  snapshot_id = args.snapshot_id,
  snapshot = ARGV[3],
})
redis.call('HSET', keys.of('landings'), args.branch, cjson.encode({ at = now, target = args.target }))
if not args.rejection then jobs.write(args.id, { committed = 1 }) end
return 'recorded'
