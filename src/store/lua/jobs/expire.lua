--[[
  Deletes some of the work that finished more than `retention` ago. A batch goes as one with its jobs, and nothing
  with a dead job in it is ever listed as finished.

  args     retention, limit, states
  returns  whether there may be more
]]
local cutoff = now - args.retention

local function delete_job(id)
  local job = read(key('job', id), 'state', 'batch_id')
  for _, owner in ipairs({ 'all', job.batch_id }) do
    redis.call('ZREM', key('index', owner, 'all'), id)
    redis.call('ZREM', key('index', owner, job.state), id)
  end
  redis.call('UNLINK', key('job', id), key('job', id, 'transcript'), key('job', id, 'snapshot'))
end

local budget = args.limit
for _, id in ipairs(redis.call('ZRANGE', key('finished'), '-inf', cutoff, 'BYSCORE', 'LIMIT', 0, args.limit)) do
  if id:find('^batch_') then
    -- Still being cancelled.
    if redis.call('SISMEMBER', key('batches', 'unfolding'), id) == 1 then return false end
    for _, job_id in ipairs(redis.call('ZRANGE', key('index', id, 'all'), 0, budget - 1)) do
      delete_job(job_id)
      budget = budget - 1
    end
    if budget == 0 then return true end
    redis.call('ZREM', key('batches'), id)
    redis.call('DEL', key('batch', id))
  else
    delete_job(id)
  end
  redis.call('ZREM', key('finished'), id)
  budget = budget - 1
  if budget == 0 then return true end
end

redis.call('XTRIM', key('events'), 'MINID', math.max(0, cutoff))
return false
