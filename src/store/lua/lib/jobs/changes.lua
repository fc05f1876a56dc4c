-- Collects the follow-up work that a script's changes need. jobs/follow-up.lua does that work at the end of the script.
--- @include jobs/jobs
local changes = {}

-- These are the ids of the jobs to reconcile, in order.
changes.dirty_jobs = {}
-- This is the set of batches whose state and dispatched jobs must be updated.
changes.dirty_batches = {}
-- These are the ids of the jobs whose BullMQ entry must be added.
changes.entries_to_add = {}
-- These are the BullMQ entries that must be removed.
changes.entries_to_remove = {}
-- These items go to the stored reconcile queue, for a later script.
changes.postponed = {}

-- Redis serves no other client while a script runs, so one script visits at most this many waiting jobs.
local visits_left = 250

function changes.mark_dirty(id)
  changes.dirty_jobs[#changes.dirty_jobs + 1] = id
end

function changes.add_entry(id)
  changes.entries_to_add[#changes.entries_to_add + 1] = id
end

-- Marks a job to be cancelled when it is reconciled.
function changes.request_cancel(id)
  jobs.write(id, { cancel_requested = 1 })
  changes.mark_dirty(id)
end

-- Returns as many members of a sorted set's range as this script may still visit, and whether the range has more.
-- The page may be empty even if it has more. `by` is 'BYSCORE' or 'BYLEX'.
function changes.next_page(key, min, max, by)
  local page = redis.call('ZRANGE', key, min, max, by, 'LIMIT', '0', visits_left + 1)
  local has_more = #page > visits_left
  if has_more then page[#page] = nil end
  visits_left = visits_left - #page
  return page, has_more
end

-- Has a later script call one of the CONTINUATIONS of jobs/reconciler.lua with the given arguments.
-- The name and the arguments are stored, so they are part of the storage format.
function changes.continue_later(name, ...)
  changes.postponed[#changes.postponed + 1] = cjson.encode({ name, ... })
end
