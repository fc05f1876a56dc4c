--[[
  Reads one page of a batch's jobs, with only the fields that a timeline shows.

  args     batch_id, after (a position), limit
  returns  { jobs; now; last: the position to continue from, unless this is the end }
]]
--- @include jobs/jobs
--- @include jobs/state-history
--- @include scheduling/pauses

local index = keys.index(args.batch_id, 'all')
local page = redis.call('ZRANGE', index, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit + 1, 'WITHSCORES')
local found = {}
for i = 1, #page, 2 do
  if #found == args.limit then return { jobs = found, now = now, last = tonumber(page[i - 1]) } end
  local id = page[i]
  local job = jobs.read(id, 'key', 'state_history', 'turns', 'nano_usd', 'unpriced_calls', 'root_id', unpack(pauses.JOB_FIELDS))
  job.state_history = state_history.with_pauses(job.state_history or '', (pauses.of(job)))
  job.id, job.tree_usage = id, job.root_id and hash.read(keys.job(id, keys.TREE_USAGE), 'nano_usd', 'unpriced_calls')
  found[#found + 1] = job
end
return { jobs = found, now = now }
