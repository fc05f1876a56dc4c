--[[
  Commits a submission: a job, a batch, or more jobs for a batch. A batch's jobs are already in a list that
  append-submission.lua has written, and that list expires unless this script runs.

  args     id, deadline, idempotency = { key, fingerprint, ttl }
           for a batch, upload = { id, size }; to add to a batch, also size_before
  ARGV[2]  the initial fields of the job or batch, or the batch's fields that change
  ARGV[3]  the initial fields of a new batch's final_verify job
  returns  { late } if the caller has given up, or its upload has expired;
           { earlier } if the idempotency key is taken; { changed } if the batch
           has grown or been cancelled since it was read; otherwise { record } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/new-jobs
--- @include jobs/records

local upload, batch_key = args.upload, keys.batch(args.id)
if now > args.deadline then return { late = true } end
if upload and redis.call('LLEN', keys.submission(upload.id)) ~= upload.size then return { late = true } end

local idempotency = args.idempotency
local idempotency_key = idempotency and keys.of('idempotency', idempotency.key)
local earlier = idempotency and json.decode_or(redis.call('GET', idempotency_key))
if earlier then return { earlier = earlier } end
if args.size_before then
  local batch = hash.read(batch_key, 'size', 'cancelled')
  if batch.cancelled or tonumber(batch.size) ~= args.size_before then return { changed = true } end
end
if idempotency then
  redis.call('SET', idempotency_key, cjson.encode({ id = args.id, fingerprint = idempotency.fingerprint }), 'PX', idempotency.ttl)
end

local fields = cjson.decode(ARGV[2])
if upload then
  if not args.size_before then
    fields.state, fields.created_at = 'running', now
    redis.call('ZADD', keys.of('batches'), redis.call('INCR', keys.SEQUENCE), args.id)
    events.emit('batch.created', nil, args.id)
  end
  hash.write(batch_key, fields)
  redis.call('HINCRBY', batch_key, 'size', upload.size)
  redis.call('RENAME', keys.submission(upload.id), keys.submission(args.id))
  redis.call('PERSIST', keys.submission(args.id))
  redis.call('SADD', keys.BATCHES_IN_PROGRESS, args.id)
  if ARGV[3] then new_jobs.insert(cjson.decode(ARGV[3])) end
  changes.dirty_batches[args.id] = true
else
  new_jobs.create(fields)
end

local result = follow_up.flush({})
result.record = records.job_or_batch(args.id)
return result
