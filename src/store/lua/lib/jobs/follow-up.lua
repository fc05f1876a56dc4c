--[[
  Applies the follow-up work in jobs/changes.lua. Every script that changes a job's state ends with follow_up.flush().

  One change can lead to a hundred thousand more, for example when a stage opens, and Redis serves no other client while
  a script runs. So work that does not fit in this script goes to the reconcile queue, which jobs/reconcile.lua drains.
]]
--- @include jobs/reconciler
--- @include scheduling/batch-gauges
--- @include scheduling/batches
--- @include scheduling/dispatcher
--- @include scheduling/stopped-batches
local follow_up = {}

follow_up.MAX_STEPS = 250

-- Lua limits how many values unpack() can return.
local function push_to_queue(items, first)
  for from = first, #items, 1000 do
    redis.call('RPUSH', keys.RECONCILE_QUEUE, unpack(items, from, math.min(#items, from + 999)))
  end
end

-- Returns whether the reconcile queue has work left.
local function reconcile_dirty_jobs()
  local dirty, done = changes.dirty_jobs, 0
  while done < #dirty and done < follow_up.MAX_STEPS do
    done = done + 1
    reconciler.run(dirty[done])
  end
  push_to_queue(dirty, done + 1)
  push_to_queue(changes.postponed, 1)
  return redis.call('EXISTS', keys.RECONCILE_QUEUE) == 1
end

local function update_batch(batch, has_work_left)
  if has_work_left then
    -- The batch's final state is unknown until all of its jobs are reconciled.
    redis.call('SADD', keys.BATCHES_TO_UPDATE, batch.id)
    if job_counts.runnable(batch.id) > 0 then batches.set_state(batch, 'running') end
  else
    batches.update_state(batch)
  end
  batch_gauges.update(batch.id)
  stopped_batches.update(batch.id)
end

-- Returns the entries that the script has asked for, each once, followed by the `dispatched` ones.
local function entries_to_add(dispatched)
  local entries, seen = {}, {}
  for _, entry in ipairs(dispatched) do
    seen[entry.id] = true
  end
  for _, id in ipairs(changes.entries_to_add) do
    if not seen[id] then entries[#entries + 1] = queue_entries.of(queue_entries.load_job(id)) end
    seen[id] = true
  end
  for _, entry in ipairs(dispatched) do
    entries[#entries + 1] = entry
  end
  return entries
end

-- Adds the queue changes to `result` and returns it. They are `add` and `remove`, which list BullMQ entries, and
-- `more`, which says that the reconcile queue has work left.
function follow_up.flush(result)
  result.more = reconcile_dirty_jobs()
  local dispatched = {}
  for id in pairs(changes.dirty_batches) do
    local batch = batches.load(id)
    if batch then
      update_batch(batch, result.more)
      dispatcher.fill_slots(batch, dispatched)
    end
  end
  result.add, result.remove = entries_to_add(dispatched), changes.entries_to_remove
  return result
end
