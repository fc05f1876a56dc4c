--[[
  The commit point of a landing, or of a revert. Git cannot check a fence, so this record does: once it is written
  the job cannot be cancelled, and whoever finds it finishes its push. A branch has one at a time.

  args     id, branch (its digest), target (JSON text), commit, landing (JSON text)
           owner = { id, fence }: the attempt that asks, unless a user does
           for a revert: fence (the job's, as it was read), verdict (see lib/take-back.lua), snapshot_id
  ARGV[2]  the commit's git data
  ARGV[3]  for a revert, the snapshot that the job is left with
  returns  'revoked', 'busy', 'changed' or 'recorded'
]]
--- @include owner
--- @include take-back

if args.owner and not owned(args.owner.id, args.owner.fence) then return 'revoked' end
local pending = redis.call('HGET', key('landing', args.branch), 'commit')
if pending then return pending == args.commit and 'recorded' or 'busy' end
if args.verdict and (not is_as_read(load_job(args.id), args.fence) or has_landed_dependent(args.id)) then return 'changed' end

write(key('landing', args.branch), {
  data = ARGV[2],
  job_id = args.id,
  commit = args.commit,
  landing = args.landing,
  verdict = args.verdict and cjson.encode(args.verdict),
  snapshot_id = args.snapshot_id,
  snapshot = ARGV[3],
})
redis.call('HSET', key('landings'), args.branch, cjson.encode({ at = now, target = args.target }))
if not args.verdict then write(key('job', args.id), { committed = 1 }) end
return 'recorded'
