--[[
  Deletes some of the work that finished more than `retention` ago. A batch goes as one with its jobs. Nothing
  with a dead letter in it is listed as finished, unless it was cancelled.

  args     retention, limit
  returns  whether there may be more
]]
--- @include batch

-- Jobs that are still to be looked at must be there when their turn comes.
if redis.call('EXISTS', key('agenda')) == 1 then return false end
local cutoff = now - args.retention

local function delete(kind, id, parts)
  local keys = { key(kind, id) }
  for part in parts:gmatch('%S+') do
    keys[#keys + 1] = key(kind, id, part)
  end
  redis.call('UNLINK', unpack(keys))
end

local function delete_job(id)
  for _, child in ipairs(redis.call('ZRANGE', key('index', id, 'all'), 0, -1)) do
    delete_job(child)
  end
  local job = load_job(id)
  if job and job.letter then remove_letter(job) end
  for _, owner in ipairs(job and job.state and owners_of(job) or {}) do
    redis.call('ZREM', key('index', owner, 'all'), id)
    redis.call('ZREM', key('index', owner, job.state), id)
  end
  delete('job', id, 'transcript state snapshot needs stalls dependents children family')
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
    delete_job(check_id(id))
    delete('batch', id, 'keys roll stages landed canaries models')
  else
    delete_job(id)
  end
  redis.call('ZREM', key('finished'), id)
  budget = budget - 1
  if budget == 0 then return true end
end

redis.call('XTRIM', key('events'), 'MINID', math.max(0, cutoff))
return false
