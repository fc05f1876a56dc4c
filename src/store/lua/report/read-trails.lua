--[[
  One page of a batch's jobs, with only what a timeline shows.

  args     batch_id, after (a position), limit
  returns  { jobs; now; last: the position to go on from, unless this is the end }
]]
local page = redis.call('ZRANGE', key('index', args.batch_id, 'all'), '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES')
local jobs = {}
for i = 1, #page, 2 do
  if #jobs == args.limit then return { jobs = jobs, now = now, last = tonumber(page[i - 1]) } end
  local id = page[i]
  local job = read(key('job', id), 'key', 'state', 'trail', 'turns', 'nano_usd', 'unpriced_calls', 'root_id')
  job.id, job.family = id, job.root_id and read(key('job', id, 'family'), 'nano_usd', 'unpriced_calls')
  jobs[#jobs + 1] = job
end
return { jobs = jobs, now = now }
