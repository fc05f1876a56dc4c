--[[
  Records how the push of a proposed commit went, and frees the branch for the next. It needs no fence: it reports a
  fact about the repository, whoever learnt it.

  args     branch (its digest), commit, landed
  returns  {}, concluded
]]
--- @include conclude
--- @include take-back

local pending = read(key('landing', args.branch), 'job_id', 'commit', 'landing', 'verdict', 'snapshot_id', 'snapshot')
if pending.commit ~= args.commit then return conclude({}) end
redis.call('DEL', key('landing', args.branch))
redis.call('HDEL', key('landings'), args.branch)

if not pending.verdict then
  write(key('job', pending.job_id), args.landed and { landed = pending.landing } or { committed = false })
  -- It was spared while it was landing, but a job that it needs may have been reverted meanwhile.
  if not args.landed then look_again(pending.job_id) end
elseif args.landed and load_job(pending.job_id) then
  write(key('job', pending.job_id, 'snapshot'), { id = pending.snapshot_id, data = pending.snapshot })
  take_back(pending.job_id, cjson.decode(pending.verdict), true)
end
return conclude({})
