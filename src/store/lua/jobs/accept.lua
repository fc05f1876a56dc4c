--[[
  The commit point of a submission. A batch's jobs are already in its intake list, which expires unless this runs.

  args     id, deadline, states, idempotency = { key, fingerprint, ttl }; for a batch also size
  ARGV[2]  the job's or batch's first fields
  returns  { late } if the caller has given up; { earlier } if the key is taken; else { record, ticket }
]]
--- @include create
--- @include records

if redis.call('EXISTS', key(args.size and 'batch' or 'job', args.id)) == 1 then return { record = record(args.id) } end
if now > args.deadline then return { late = true } end
if args.size and redis.call('LLEN', key('intake', args.id)) ~= args.size then return { late = true } end

local once = args.idempotency
if once then
  local earlier = decode(redis.call('GET', key('idempotency', once.key)))
  if earlier then return { earlier = earlier } end
  local claim = cjson.encode({ id = args.id, fingerprint = once.fingerprint })
  redis.call('SET', key('idempotency', once.key), claim, 'PX', once.ttl)
end

if not args.size then
  local ticket = create_job(ARGV[2])
  return { record = record(args.id), ticket = ticket }
end

local batch = cjson.decode(ARGV[2])
batch.state, batch.created_at = 'running', now
write(key('batch', args.id), batch)
redis.call('PERSIST', key('intake', args.id))
redis.call('ZADD', key('batches'), redis.call('INCR', key('seq')), args.id)
redis.call('SADD', key('batches', 'unfolding'), args.id)
emit('batch.created', nil, args.id)
return { record = record(args.id) }
