--[[
  Starts the children that a job's last checkpoint names, from that checkpoint's files. Those that exist are left
  alone, so it is also how the parent asks after them.

  args     id, fence, max_descendants
  ARGV[2..] the first fields of each child
  returns  { owned; children: by id { state, result, errors }, without those past the limit }, concluded
]]
--- @include conclude
--- @include create
--- @include owner

local parent = owned(args.id, args.fence, 'root_id', 'batch_id', 'depth', 'schedule')
if not parent then return conclude({ owned = false }) end

-- A whole family spends from its first job's budget, so that job's sums open a shared account.
local root = parent.root_id or args.id
if not parent.root_id then
  write(key('job', root), { root_id = root })
  write(key('job', root, 'family'), { held_tokens = 0 })
  write(key('job', root, 'family'), read(key('job', root), 'input_tokens', 'cache_read_tokens', 'cache_write_tokens',
    'output_tokens', 'nano_usd', 'unpriced_calls', 'unconfirmed_calls', 'unconfirmed_tokens', 'unconfirmed_nano_usd'))
end

local children = {}
for i = 2, #ARGV do
  local fields = cjson.decode(ARGV[i])
  local id = fields.id
  local is_new = redis.call('EXISTS', key('job', id)) == 0
  if is_new and tonumber(redis.call('HGET', key('job', root), 'descendants') or 0) < args.max_descendants then
    redis.call('HINCRBY', key('job', root), 'descendants', 1)
    redis.call('COPY', key('job', args.id, 'snapshot'), key('job', id, 'snapshot'))
    redis.call('SADD', key('job', args.id, 'children'), id)
    fields.parent_id, fields.root_id, fields.batch_id, fields.depth = args.id, root, parent.batch_id, (parent.depth or 0) + 1
    fields.schedule = parent.schedule
    fields.inherited = redis.call('HGET', key('job', id, 'snapshot'), 'id') or nil
    create_job(fields)
  end
  local child = read(key('job', id), 'state', 'result', 'errors')
  children[id] = child.state and child
end
return conclude({ owned = true, children = children })
