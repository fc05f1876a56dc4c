--[[
  What some jobs of a batch came to: those with the given keys, or else a page of those below a stage.

  args     batch_id, and keys or { below_stage, after, limit, found: how many the earlier pages held }
  returns  { results: { id, key, stage, state, result }; last: the position to go on from, unless at the end }
]]
local function report(id)
  local job = read(key('job', id), 'key', 'stage', 'state', 'result')
  job.id = id
  return job
end

local results = {}
if args.keys then
  for i, name in ipairs(args.keys) do
    results[i] = report(redis.call('HGET', key('batch', args.batch_id, 'keys'), name))
  end
  return { results = results }
end

-- Most jobs are in their batch's lowest stage. The first to find nothing below it spares the others the search.
local batch_key = key('batch', args.batch_id)
local batch = read(batch_key, 'size', 'floor')
local floor = batch.size .. ':' .. args.below_stage
if batch.floor == floor then return { results = results } end

local index = key('index', args.batch_id, 'all')
local ids = redis.call('ZRANGE', index, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit)
for _, id in ipairs(ids) do
  if tonumber(redis.call('HGET', key('job', id), 'stage')) < args.below_stage then results[#results + 1] = report(id) end
end
if #ids == args.limit then return { results = results, last = tonumber(redis.call('ZSCORE', index, ids[#ids])) } end
local has_seen_all = redis.call('ZCARD', index) == tonumber(batch.size)
if has_seen_all and args.found + #results == 0 then write(batch_key, { floor = floor }) end
return { results = results }
