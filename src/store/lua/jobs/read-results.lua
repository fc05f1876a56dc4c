--[[
  Reads the results of some of a batch's jobs: those with the given keys, or one page of those below a stage, lowest first.

  args     batch_id, and either keys or { below_stage, offset, limit }
  returns  for each job, { id, key, stage, state, result }
]]
--- @include jobs/jobs

local ids = {}
for i, job_key in ipairs(args.keys or {}) do
  ids[i] = redis.call('HGET', keys.batch(args.batch_id, 'keys'), job_key)
end
if args.below_stage then
  local by_stage = keys.batch(args.batch_id, keys.JOBS_BY_STAGE)
  local last = math.min(args.offset + args.limit, redis.call('ZCOUNT', by_stage, '-inf', '(' .. args.below_stage)) - 1
  for i, member in ipairs(last >= args.offset and redis.call('ZRANGE', by_stage, args.offset, last) or {}) do
    ids[i] = jobs.id_of_member(member)
  end
end

local results = {}
for i, id in ipairs(ids) do
  results[i] = jobs.read(id, 'key', 'stage', 'state', 'result')
  results[i].id = id
end
return results
