--[[
  What some jobs of a batch came to: those with the given keys, or else a page of those below a stage, lowest first.

  args     batch_id, and keys or { below_stage, offset, limit }
  returns  { id, key, stage, state, result }, for each
]]
--- @include job

local ids = {}
for i, name in ipairs(args.keys or {}) do
  ids[i] = redis.call('HGET', key('batch', args.batch_id, 'keys'), name)
end
if args.below_stage then
  local roll = key('batch', args.batch_id, 'roll')
  local last = math.min(args.offset + args.limit, redis.call('ZCOUNT', roll, '-inf', '(' .. args.below_stage)) - 1
  for i, member in ipairs(last >= args.offset and redis.call('ZRANGE', roll, args.offset, last) or {}) do
    ids[i] = id_in(member)
  end
end

local results = {}
for i, id in ipairs(ids) do
  results[i] = read(key('job', id), 'key', 'stage', 'state', 'result')
  results[i].id = id
end
return results
