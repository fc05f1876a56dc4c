--- @include batch

-- A job's hash, with what it waits on as of now.
local function job_record(id)
  local job = read_all(key('job', id))
  if not job.state then return nil end
  job.id = id

  for _, room in ipairs(decode(job.rooms, {})) do
    job.wake_at = math.min(job.wake_at or math.huge, math.max(now, redis.call('ZSCORE', key('rooms'), room) or now))
  end
  if not job.rooms and job.wake_at and tonumber(job.wake_at) <= now then
    job.waiting_on, job.waiting_detail, job.wake_at = 'slot', nil, nil
  end
  if job.waiting_on == 'slot' and redis.call('HEXISTS', key('limits'), 'paused') == 1 then job.waiting_on = 'paused' end
  return job
end

local function batch_record(id)
  local batch = read_all(key('batch', id))
  if not batch.state then return nil end
  batch.id, batch.counts = id, {}
  for _, state in ipairs(args.states) do
    batch.counts[state] = count_in(id, state)
  end
  return batch
end

local function record(id)
  if id:find('^batch_') then return batch_record(id) end
  return job_record(id)
end
