--[[
  What some jobs of a batch came to: those with the given keys, or else a page of those below a stage.

  args     batch_id, and keys or { below_stage, after, limit }
  returns  { results: { id, key, stage, state, result }; last: the position to go on from, unless at the end }
]]
local ids, last = {}, nil
if args.keys then
  for i, name in ipairs(args.keys) do
    ids[i] = redis.call('HGET', key('batch', args.batch_id, 'keys'), name)
  end
else
  ids = redis.call('ZRANGE', key('index', args.batch_id, 'all'), '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit)
  last = #ids == args.limit and tonumber(redis.call('HGET', key('job', ids[#ids]), 'seq')) or nil
end

local results = {}
for _, id in ipairs(ids) do
  if args.keys or tonumber(redis.call('HGET', key('job', id), 'stage')) < args.below_stage then
    results[#results + 1] = read(key('job', id), 'key', 'stage', 'state', 'result')
    results[#results].id = id
  end
end
return { results = results, last = last }
