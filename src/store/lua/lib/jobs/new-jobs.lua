--- @include scheduling/scheduler
local new_jobs = {}

-- Returns the ids of the batch's jobs that have these keys.
function new_jobs.ids_of(batch_id, job_keys)
  local ids = {}
  for i, job_key in ipairs(job_keys or {}) do
    ids[i] = redis.call('HGET', keys.batch(batch_id, 'keys'), job_key)
  end
  return ids
end

local function join_batch(job, job_key, dependency_keys)
  if job_key then redis.call('HSET', keys.batch(job.batch_id, 'keys'), job_key, job.id) end
  stages.add(job)
  if dependency_keys then dependencies.add(job, new_jobs.ids_of(job.batch_id, dependency_keys)) end
end

-- Writes a job's record without a state, and returns the job. `fields` are its initial fields and its `id`.
function new_jobs.insert(fields)
  local id = fields.id
  fields.id, fields.depends_on, fields.frontier, fields.created_at = nil, nil, nil, now
  fields.seq = fields.seq or redis.call('INCR', keys.SEQUENCE)
  fields.order = fields.order or fields.seq
  jobs.write(id, fields)
  return jobs.load(id)
end

-- Writes a job's record and queues the job. `fields.depends_on` lists the keys of its dependencies.
-- `fields.instructions` are stored for its whole batch, under `fields.instructions_key`.
function new_jobs.create(fields)
  local dependency_keys = fields.depends_on
  if fields.instructions then
    redis.call('HSETNX', keys.batch(fields.batch_id, 'texts'), fields.instructions_key, fields.instructions)
    fields.instructions = nil
  end
  local job = new_jobs.insert(fields)
  if job.is_member then join_batch(job, fields.key, dependency_keys) end
  scheduler.enqueue(job, {})
end
