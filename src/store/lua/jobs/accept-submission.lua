--[[
  Commits a submission: a job, a batch, more jobs for a batch, or an update of a batch. A batch's jobs, or an update's
  steps, are already in a list that append-submission.lua has written, and that list expires unless this script runs.

  args     id, deadline, idempotency = { key, fingerprint, warnings, ttl }
           for a batch, upload = { id, size } and max_input_bytes; for an existing batch, also the revision that was read;
           for an update, also update (see lib/scheduling/batch-updates.lua)
  ARGV[2]  the initial fields of the job or batch, or the batch's fields that change
  ARGV[3]  for a batch, a line of its input, or '' if it is not to be kept (see src/store/jobs/batch-inputs.ts)
  ARGV[4]  the initial fields of the batch's final_verify job, if that is new or has changed
  returns  { late } if the caller has given up, or its upload has expired;
           { earlier } if the idempotency key is taken; { changed } if the batch has been
           added to, updated, cancelled or deleted since it was read; otherwise { record } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/new-jobs
--- @include jobs/records
--- @include scheduling/batch-updates

local upload, batch_key = args.upload, keys.batch(args.id)
if now > args.deadline then return { late = true } end
if upload and redis.call('LLEN', keys.submission(upload.id)) ~= upload.size then return { late = true } end

local idempotency = args.idempotency
local idempotency_key = idempotency and keys.of('idempotency', idempotency.key)
local earlier = idempotency and json.decode_or(redis.call('GET', idempotency_key))
if earlier then return { earlier = earlier } end
if args.revision then
  local batch = hash.read(batch_key, 'state', 'revision', 'cancelled')
  if not batch.state or batch.cancelled or tonumber(batch.revision or 0) ~= args.revision then return { changed = true } end
end
if idempotency then
  local record = { id = args.id, fingerprint = idempotency.fingerprint, warnings = idempotency.warnings }
  redis.call('SET', idempotency_key, cjson.encode(record), 'PX', idempotency.ttl)
end

-- Keeps the upload under `key`, where create-batch-jobs.lua works through it.
local function keep_upload(key)
  if upload.size == 0 then return end
  redis.call('RENAME', keys.submission(upload.id), key)
  redis.call('PERSIST', key)
  redis.call('SADD', keys.BATCHES_IN_PROGRESS, args.id)
end

-- Keeps the whole of the batch's input or none of it, because an update from a part would skip the other jobs.
local function keep_input(line, is_addition)
  local key = keys.batch(args.id, 'input')
  local kept_bytes = is_addition and redis.call('STRLEN', key) or 0
  if line == '' or is_addition and kept_bytes == 0 or kept_bytes + #line > args.max_input_bytes then
    redis.call('UNLINK', key)
  else
    redis.call(is_addition and 'APPEND' or 'SET', key, line)
  end
end

local fields, final_verify_fields = cjson.decode(ARGV[2]), json.decode_or(ARGV[4])
if upload then
  if args.revision then
    fields.revision = args.revision + 1
  else
    fields.state, fields.created_at = 'running', now
    redis.call('ZADD', keys.of('batches'), redis.call('INCR', keys.SEQUENCE), args.id)
    events.emit('batch.created', nil, args.id)
  end
  hash.write(batch_key, fields)
  keep_input(ARGV[3], args.revision and not args.update)
  if args.update then
    keep_upload(batch_updates.steps_key(args.id))
    batch_updates.begin(args.id, args.update, upload.size > 0, final_verify_fields)
  else
    keep_upload(keys.submission(args.id))
    if final_verify_fields then new_jobs.insert(final_verify_fields) end
  end
  changes.dirty_batches[args.id] = true
else
  new_jobs.create(fields)
end

local result = follow_up.flush({})
result.record = records.job_or_batch(args.id)
return result
