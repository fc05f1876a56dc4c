--[[
  The jobs that have work on a branch: a batch's, in the order in which they landed, or else one job and all that
  depend on it, however far on, each after those that it depends on.

  args     batch_id or job_id
  returns  { changes: the batch's count of them; jobs: { id, key, state, fence, failed_attempts, commits } }
]]
local ids = args.batch_id and redis.call('ZRANGE', key('batch', args.batch_id, 'landed'), 0, -1) or { args.job_id }

if args.job_id then
  local order, i = { [args.job_id] = 0 }, 1
  while ids[i] do
    local page = redis.call('ZRANGE', key('job', ids[i], 'dependents'), 0, -1, 'WITHSCORES')
    for j = 1, #page, 2 do
      if not order[page[j]] then ids[#ids + 1], order[page[j]] = page[j], tonumber(page[j + 1]) end
    end
    i = i + 1
  end
  table.sort(ids, function(a, b) return order[a] < order[b] end)
end

local jobs = {}
for _, id in ipairs(ids) do
  local job = read(key('job', id), 'key', 'state', 'fence', 'failed_attempts', 'commits')
  job.id = id
  if job.commits then jobs[#jobs + 1] = job end
end
return { jobs = jobs, changes = args.batch_id and tonumber(redis.call('HGET', key('batch', args.batch_id), 'changes')) or 0 }
