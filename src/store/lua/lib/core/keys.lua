-- Builds the names of Redis keys. docs/internals/storage.md lists the keys and what they hold.
local keys = {}

function keys.of(...)
  return 'sluice:' .. table.concat({ ... }, ':')
end

function keys.job(id, part)
  return part and 'sluice:job:' .. id .. ':' .. part or 'sluice:job:' .. id
end

function keys.batch(id, part)
  return part and 'sluice:batch:' .. id .. ':' .. part or 'sluice:batch:' .. id
end

function keys.worker(id, part)
  return 'sluice:worker:' .. id .. ':' .. part
end

function keys.schedule(name, part)
  return part and 'sluice:schedule:' .. name .. ':' .. part or 'sluice:schedule:' .. name
end

function keys.receiver(name, part)
  return part and 'sluice:receiver:' .. name .. ':' .. part or 'sluice:receiver:' .. name
end

function keys.index(owner, state)
  return 'sluice:index:' .. owner .. ':' .. state
end

-- `filter` is a kind of flag, or 'any'.
function keys.flagged(owner, filter)
  return 'sluice:flagged:' .. owner .. ':' .. filter
end

function keys.waiting(cause)
  return 'sluice:waiting:' .. cause
end

keys.COUNTERS = 'sluice:counters'
keys.EVENTS = 'sluice:events'
keys.FINISHED = 'sluice:finished'
keys.HISTOGRAMS = 'sluice:histograms'
keys.LIMITS = 'sluice:limits'
keys.LOCKS = 'sluice:locks'
keys.MODEL_LABELS = 'sluice:counters:models'
keys.POOLS = 'sluice:pools'
keys.RECEIVERS = 'sluice:receivers'
keys.SEQUENCE = 'sluice:seq'
keys.WORKERS = 'sluice:workers'

-- The stored names below differ from the code's names. They are part of the storage format, so they cannot change.

keys.BATCHES_IN_PROGRESS = 'sluice:batches:unfolding'
keys.BATCHES_TO_UPDATE = 'sluice:batches:unsettled'
keys.BLOCKED_JOBS = 'sluice:limbo'
keys.RECONCILE_QUEUE = 'sluice:agenda'
keys.SLOT_DEMAND = 'sluice:lanes'
keys.WAIT_QUEUE_RELEASE_SIZES = 'sluice:rooms:tranche'
keys.WAIT_QUEUE_WAKE_TIMES = 'sluice:rooms'
keys.WAIT_QUEUES_WOKEN_AT = 'sluice:rooms:opened_at'

-- This is the owner of the final_verify jobs, for keys.index().
keys.FINAL_VERIFY_OWNER = 'system'

-- These are parts, for keys.job().
keys.DEAD_DEPENDENCIES = 'stalls'
keys.TREE_USAGE = 'family'
keys.UNMET_DEPENDENCIES = 'needs'

-- These are parts, for keys.batch().
keys.DISPATCHED = 'ticketed'
keys.JOBS_BY_STAGE = 'roll'
keys.READY_LANDING = 'landing'
keys.READY_NEW = 'fresh'
keys.READY_STARTED = 'begun'
keys.STAGE_WAITERS = 'barred'

function keys.dead_letters(owner, reason)
  return 'sluice:letters:' .. owner .. ':' .. reason
end

-- Returns the key of the list of submitted jobs that have no record yet.
function keys.submission(id)
  return 'sluice:intake:' .. id
end

function keys.wait_queue(name)
  return 'sluice:room:' .. name
end
