--[[
  The commit point of a landing. Git cannot check a fence, so this record does: once it is written the job cannot be
  cancelled, and whoever finds it finishes its push. A branch has one at a time.

  args     id, fence, branch (its digest), commit, landing (JSON text)
  ARGV[2]  the commit's git data
  returns  'revoked', 'busy' or 'recorded'
]]
--- @include owner

if not owned(args.id, args.fence) then return 'revoked' end
local pending = redis.call('HGET', key('landing', args.branch), 'commit')
if pending then return pending == args.commit and 'recorded' or 'busy' end

write(key('landing', args.branch), { job_id = args.id, commit = args.commit, landing = args.landing, data = ARGV[2] })
write(key('job', args.id), { committed = 1 })
return 'recorded'
