--- @include scheduling/scheduler
local new_jobs = {}

local function join_batch(job, job_key, dependency_keys)
  local ids_by_key = keys.batch(job.batch_id, 'keys')
  if job_key then redis.call('HSET', ids_by_key, job_key, job.id) end
  stages.add(job)
  if not dependency_keys then return end
  local dependency_ids = {}
  for i, dependency_key in ipairs(dependency_keys) do
    dependency_ids[i] = redis.call('HGET', ids_by_key, dependency_key)
  end
  dependencies.add(job, dependency_ids)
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
function new_jobs.create(fields)
  local dependency_keys = fields.depends_on
  local job = new_jobs.insert(fields)
  if job.is_member then join_batch(job, fields.key, dependency_keys) end
  scheduler.enqueue(job, {})
end
