--[[
  Creates a job's children, with the files of its last checkpoint. Children that exist are left unchanged, so the parent
  also uses this script to read their results.

  args       id, fence, max_descendants
  ARGV[2..]  each child's initial fields
  returns    { owned; children: by id { state, result, errors }, without those over the limit } and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/new-jobs

local parent = jobs.read_if_owner(args.id, args.fence, 'root_id', 'batch_id', 'depth', 'schedule')
if not parent then return follow_up.flush({ owned = false }) end

-- All the jobs in a tree share the root's budget, so the tree gets an account that starts with the root's usage.
local root = parent.root_id or args.id
if not parent.root_id then
  local usage = jobs.read(root, 'input_tokens', 'cache_read_tokens', 'cache_write_tokens', 'output_tokens', 'nano_usd',
    'unpriced_calls', 'unconfirmed_calls', 'unconfirmed_tokens', 'unconfirmed_nano_usd')
  usage.held_tokens = 0
  jobs.write(root, { root_id = root })
  hash.write(keys.job(root, keys.TREE_USAGE), usage)
end

local children = {}
for i = 2, #ARGV do
  local fields = cjson.decode(ARGV[i])
  local id = fields.id
  local is_new = redis.call('EXISTS', keys.job(id)) == 0
  if is_new and tonumber(jobs.get(root, 'descendants') or 0) < args.max_descendants then
    redis.call('HINCRBY', keys.job(root), 'descendants', 1)
    redis.call('COPY', keys.job(args.id, 'snapshot'), keys.job(id, 'snapshot'))
    redis.call('SADD', keys.job(args.id, 'children'), id)
    fields.parent_id, fields.root_id, fields.batch_id, fields.depth = args.id, root, parent.batch_id, (parent.depth or 0) + 1
    fields.schedule = parent.schedule
    fields.inherited = redis.call('HGET', keys.job(id, 'snapshot'), 'id') or nil
    new_jobs.create(fields)
  end
  local child = jobs.read(id, 'state', 'result', 'errors')
  children[id] = child.state and child
end
return follow_up.flush({ owned = true, children = children })
