--[[
  Records how the push of a proposed commit went, and frees the branch for the next. It needs no fence: it reports a
  fact about the repository, whoever learnt it.

  args     branch (its digest), commit, landed
  returns  false if someone else has closed it
]]
local pending = read(key('landing', args.branch), 'job_id', 'commit', 'landing')
if pending.commit ~= args.commit then return false end
redis.call('DEL', key('landing', args.branch))
write(key('job', pending.job_id), args.landed and { landed = pending.landing } or { committed = false })
return true
