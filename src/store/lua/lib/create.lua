--- @include advance

local function join_batch(job, name, dependencies)
  local keys = key('batch', job.batch_id, 'keys')
  if name then redis.call('HSET', keys, name, job.id) end
  redis.call('ZADD', key('batch', job.batch_id, 'stages'), job.stage, job.id)
  redis.call('ZADD', key('batch', job.batch_id, 'roll'), job.stage, seat(job))
  for _, dependency in ipairs(dependencies or {}) do
    local id = redis.call('HGET', keys, dependency)
    redis.call('ZADD', key('job', id, 'dependents'), job.order, job.id)
    note_dependency(job.id, id, redis.call('HGET', key('job', id), 'told') or 'open')
  end
  if is_stalled(job) then write(key('job', job.id), { told = 'stalled' }) end
  if dependencies and redis.call('HEXISTS', key('job', job.id), 'doomed') == 1 then look_again(job.id) end
end

-- Gives a job its record. `fields` are its first ones, with its `id` and the keys in `depends_on`.
local function record_job(fields)
  local id = fields.id
  fields.id, fields.depends_on, fields.frontier, fields.created_at = nil, nil, nil, now
  fields.seq = fields.seq or redis.call('INCR', key('seq'))
  fields.order = fields.order or fields.seq
  write(key('job', id), fields)
  return load_job(id)
end

local function create_job(fields)
  local dependencies = fields.depends_on
  local job = record_job(fields)
  if job.is_member then join_batch(job, fields.key, dependencies) end
  enqueue(job, {})
end
