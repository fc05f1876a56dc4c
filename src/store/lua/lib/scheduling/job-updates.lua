--[[
  Applies a batch's update to one of its jobs. src/store/jobs/batch-updates.ts describes the form of an edit.

  An edit was planned from an earlier reading of the job, so the job's state is checked again here. Both public
  functions return the name of the count that the job adds to in the batch's `last_update`, or nil.
]]
--- @include jobs/new-jobs
--- @include jobs/retries
--- @include scheduling/named-locks
local job_updates = {}

local RESTART_NOTE = 'Your task or its settings have changed since an earlier attempt, whose changes are still in your '
  .. 'workspace. The task above replaces every earlier version. Check those changes against it, and complete it.'

local function can_change(job, was_removed)
  if job.committed or job.commits then return false end
  return job.state == 'queued' or job.state == 'dead' or job.state == 'skipped' and was_removed
end

-- A job keeps its named locks between attempts, so it gives them up only if it now asks for others.
local function release_locks(job, fields)
  scope_locks.set_status(job, nil)
  if fields and (fields.locks or nil) ~= job.locks then named_locks.release(job) end
end

-- Gives a job its new order, stage and dependencies. Its stage must then open for it again.
local function move(job, place)
  stages.remove(job)
  dependencies.remove(job, new_jobs.ids_of(job.batch_id, place.old_depends_on))
  jobs.write(job.id, { order = place.order, stage = place.stage, past_stage = false })
  local moved = jobs.load(job.id)
  stages.add(moved)
  dependencies.link(moved, new_jobs.ids_of(job.batch_id, place.depends_on))
end

-- Returns what the job continues from: 'checkpoint', 'files' or 'scratch'. See FieldChange in batch-updates.ts.
local function starting_point(job, edit)
  if job.state == 'dead' then return edit.from_if_dead end
  -- A turn that waits for children must be finished in the conversation that started them.
  if jobs.get(job.id, 'delegation') then return 'checkpoint' end
  return job.waiting_on == 'backoff' and edit.from_if_failed or edit.from
end

-- Returns the job's pending note, followed by what an agent whose conversation has begun must now be told.
local function note_for(job, edit, from)
  if from == 'scratch' then return false end
  local saved = jobs.read(job.id, 'entries', 'conversation_at', 'note')
  local has_conversation = tonumber(saved.entries or 0) > tonumber(saved.conversation_at or 0)
  local news = has_conversation and (from == 'files' and RESTART_NOTE or edit.note)
  if not news then return saved.note end
  return saved.note and saved.note .. '\n\n' .. news or news
end

local function requeue(job)
  scheduler.enqueue(jobs.load(job.id), { before = job, event = 'job.updated' })
end

function job_updates.edit(edit, batch)
  local job = jobs.load(edit.id)
  if not job then return nil end
  if edit.key then redis.call('HSET', keys.batch(job.batch_id, 'keys'), edit.key, job.id) end
  jobs.write(job.id, { key = edit.key, file_position = edit.file_position })
  if not edit.fields and not edit.place then return nil end
  if not can_change(job, jobs.get(job.id, 'removed_by_update')) then return edit.fields and 'kept' end

  release_locks(job, edit.fields)
  if edit.place then move(job, edit.place) end
  -- Reconciling tells its dependents, and releases its named locks if it must now wait for another job.
  changes.mark_dirty(job.id)
  if not edit.fields then
    if job.state == 'queued' then requeue(job) end
    return nil
  end

  local fields, from = edit.fields, starting_point(job, edit)
  fields.note, fields.removed_by_update, fields.verified = note_for(job, edit, from), false, false
  if from ~= 'checkpoint' then fields.retry_messages = false end
  if edit.resets_escalations then fields.escalations = false end
  if job.state == 'dead' then
    fields.awaits_canary = batch.starts_left and 1
    retries.requeue(job, from, fields)
    return 'requeued'
  end
  if job.state == 'skipped' then dependencies.reset(job) end
  if from == 'files' and job.started_at then
    retries.close_conversation(job.id)
    fields.spent_turns = job.turns
  end
  jobs.write(job.id, fields)
  requeue(job)
  return job.state == 'skipped' and 'added' or 'changed'
end

-- Skips a job that the batch no longer lists, unless it has started.
function job_updates.remove(id)
  local job = jobs.load(id)
  if not job or job.state ~= 'queued' or job.started_at then return 'kept' end
  job_state.set(job, 'skipped', { fields = { removed_by_update = 1 } })
  return 'skipped'
end
