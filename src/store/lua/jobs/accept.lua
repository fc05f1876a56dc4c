--[[
  The commit point of a submission: a job, a batch, or more jobs for a batch. Jobs for a batch are already in a
  staging list, which expires unless this runs.

  args     id, deadline, states, idempotency = { key, fingerprint, ttl }
           for a batch: staged = { list, size }; to add to one also size_before
  ARGV[2]  the job's or batch's first fields, or those of the batch that change
  ARGV[3]  the first fields of the job that runs a new batch's final_verify
  returns  { late } if the caller has given up; { earlier } if the key is taken; { changed } if the batch was added to
           or cancelled meanwhile; else { record }, concluded
]]
--- @include conclude
--- @include create
--- @include records

local staged, batch_key = args.staged, key('batch', args.id)
if now > args.deadline then return { late = true } end
if staged and redis.call('LLEN', key('intake', staged.list)) ~= staged.size then return { late = true } end

local once = args.idempotency
local earlier = once and decode(redis.call('GET', key('idempotency', once.key)))
if earlier then return { earlier = earlier } end
if args.size_before then
  local batch = read(batch_key, 'size', 'cancelled')
  if batch.cancelled or tonumber(batch.size) ~= args.size_before then return { changed = true } end
end
if once then
  redis.call('SET', key('idempotency', once.key), cjson.encode({ id = args.id, fingerprint = once.fingerprint }), 'PX', once.ttl)
end

local fields = cjson.decode(ARGV[2])
if staged then
  if not args.size_before then
    fields.state, fields.created_at = 'running', now
    redis.call('ZADD', key('batches'), redis.call('INCR', key('seq')), args.id)
    emit('batch.created', nil, args.id)
  end
  write(batch_key, fields)
  redis.call('HINCRBY', batch_key, 'size', staged.size)
  redis.call('RENAME', key('intake', staged.list), key('intake', args.id))
  redis.call('PERSIST', key('intake', args.id))
  redis.call('SADD', key('batches', 'unfolding'), args.id)
  if ARGV[3] then record_job(cjson.decode(ARGV[3])) end
  touched_batches[args.id] = true
else
  create_job(fields)
end

local result = conclude({})
result.record = record(args.id)
return result
