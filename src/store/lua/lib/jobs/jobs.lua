-- Reads and writes a job's hash. docs/internals/storage.md explains its fields.
--- @include core/constants
--- @include core/hash
--- @include core/keys
local jobs = {}

-- Some fields are stored under other names. The functions here translate them, by the table in src/store/keys.ts.
local STORED = constants.STORED_JOB_FIELDS

jobs.ENDED = { succeeded = true, dead = true, cancelled = true, skipped = true }

-- Returns one field, or false if it is missing.
function jobs.get(id, name)
  return redis.call('HGET', keys.job(id), STORED[name] or name)
end

-- Returns `names` as they are stored. It copies the list only if that is needed.
local function to_stored(names)
  local stored_names = names
  for i = 1, #names do
    if STORED[names[i]] then
      if stored_names == names then stored_names = { unpack(names) } end
      stored_names[i] = STORED[names[i]]
    end
  end
  return stored_names
end

-- Callers name the usual fields in `fields` as nil. That creates the table at its full size, which is faster than growing it.
local function read_into(fields, id, names, stored_names)
  local values = redis.call('HMGET', keys.job(id), unpack(stored_names))
  for i = 1, #names do
    if values[i] then fields[names[i]] = values[i] end
  end
  return fields
end

-- Returns the named fields. A missing field is nil.
function jobs.read(id, ...)
  local names = { ... }
  return read_into({ state = nil, fence = nil, batch_id = nil }, id, names, to_stored(names))
end

-- Sets the given fields, and removes those whose value is false.
function jobs.write(id, fields)
  hash.write(keys.job(id), fields, STORED)
end

-- Returns the named fields if the attempt with this fence still owns the job, or else nil.
-- Every write on behalf of a worker starts with this check.
function jobs.read_if_owner(id, fence, ...)
  local job = jobs.read(id, 'state', 'fence', ...)
  if job.state == 'running' and tonumber(job.fence) == fence then return job end
end

-- A lower rank goes first: higher priority, and then started work before new work. src/jobs/rank.ts has the same rule.
function jobs.rank(job)
  local has_started = job.turns or job.parent_id or job.is_final_verify
  return -2 * job.priority + (has_started and 0 or 1)
end

local SCHEDULING_FIELDS = { 'state', 'fence', 'seq', 'order', 'batch_id', 'parent_id', 'is_final_verify', 'priority', 'turns',
  'started_at', 'route_key', 'worker', 'waiting_on', 'wake_at', 'run_at', 'wait_queues', 'wait_set', 'stage', 'past_stage',
  'branch_digest', 'scope_lock_status', 'locks', 'reported_status', 'cancel_requested', 'committed', 'commits',
  'dead_reason', 'schedule', 'moved_at', 'state_history', 'root_id', 'awaits_canary' }
local stored_scheduling_fields

-- Returns the fields that scheduling needs, or nil if there is no such job.
function jobs.load(id)
  stored_scheduling_fields = stored_scheduling_fields or to_stored(SCHEDULING_FIELDS)
  local job = read_into({
    id = id, state = nil, fence = nil, seq = nil, order = nil, batch_id = nil, priority = nil, turns = nil, started_at = nil,
    route_key = nil, worker = nil, stage = nil, past_stage = nil, moved_at = nil, state_history = nil, is_member = nil, rank = nil,
  }, id, SCHEDULING_FIELDS, stored_scheduling_fields)
  if not job.state and not job.seq then return nil end
  -- A batch's members are the jobs that were submitted to it. Their children and its final_verify job are not members.
  job.is_member = job.batch_id and not job.parent_id and not job.is_final_verify
  job.rank = jobs.rank(job)
  return job
end

-- Returns the job's member in a sorted set. Members with equal scores sort in the order that was fixed at submission.
function jobs.sort_member(job)
  return string.format('%016d:%s', job.order, job.id)
end

function jobs.id_of_member(member)
  return member:sub(18)
end

function jobs.order_of_member(member)
  return tonumber(member:sub(1, 16))
end

-- Returns the id of the hidden job that runs a batch's final_verify. src/jobs/ids.ts has the same rule.
function jobs.final_verify_id(batch_id)
  return (batch_id:gsub('^batch', 'check'))
end

-- Returns the id of the hidden job that merges a batch's base. src/jobs/sync.ts has the same rule.
function jobs.sync_id(batch_id)
  return (batch_id:gsub('^batch', 'sync'))
end

-- JSON can hold half of a surrogate pair, which cjson refuses to decode.
function jobs.decode_spec(text)
  return cjson.decode(text:find('\\ud', 1, true) and text:gsub('\\ud%x%x%x', '\\ufffd') or text)
end
