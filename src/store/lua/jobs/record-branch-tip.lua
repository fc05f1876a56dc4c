--[[
  Records that a tip of a branch has all the work that the batch has landed there. It does nothing if another check has
  recorded a tip meanwhile, because that one may be newer.

  args     id (of the batch), branch (its digest), previous (the tip that was read), jobs: each { id, commits as JSON text }
           tip: { repo, base_commit, branch, commit } as JSON text, or absent to stop checking the branch
]]
--- @include core/json
--- @include jobs/jobs

local tips_key = keys.batch(args.id, 'tips')
local recorded = json.decode_or(redis.call('HGET', tips_key, args.branch), {})
if recorded.commit ~= args.previous or redis.call('EXISTS', keys.batch(args.id)) == 0 then return false end
hash.write(tips_key, { [args.branch] = args.tip or false })
for _, job in ipairs(args.jobs) do
  if jobs.get(job.id, 'commits') == job.commits then redis.call('ZREM', keys.batch(args.id, 'unchecked'), job.id) end
end
return true
