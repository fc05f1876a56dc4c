--[[
  Reads the jobs that have work on a branch. For a batch, they are in the order in which they landed. For a job, they
  are that job and its direct and indirect dependents, each after its own dependencies.

  args     batch_id or job_id
  returns  { jobs: each { id, key, state, fence, failed_attempts, commits }; changes: how often the batch's jobs have ended }
]]
--- @include jobs/jobs

local ids = args.batch_id and redis.call('ZRANGE', keys.batch(args.batch_id, 'landed'), 0, -1) or { args.job_id }

if args.job_id then
  local order, i = { [args.job_id] = 0 }, 1
  while ids[i] do
    local page = redis.call('ZRANGE', keys.job(ids[i], 'dependents'), 0, -1, 'WITHSCORES')
    for j = 1, #page, 2 do
      if not order[page[j]] then ids[#ids + 1], order[page[j]] = page[j], tonumber(page[j + 1]) end
    end
    i = i + 1
  end
  table.sort(ids, function(a, b) return order[a] < order[b] end)
end

local landed = {}
for _, id in ipairs(ids) do
  local job = jobs.read(id, 'key', 'state', 'fence', 'failed_attempts', 'commits')
  job.id = id
  if job.commits then landed[#landed + 1] = job end
end
return { jobs = landed, changes = args.batch_id and tonumber(redis.call('HGET', keys.batch(args.batch_id), 'changes')) or 0 }
