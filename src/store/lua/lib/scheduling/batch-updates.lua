--[[
  Updates a batch. `begin` commits the update, whose steps are already in a list, and `apply_page` works through that
  list. The batch is `updating` in between: it starts no job and cannot end, so no job sees half of an update.
]]
--- @include scheduling/batches
--- @include scheduling/job-updates
local batch_updates = {}

-- A page ends early after this many bytes, because decoding long prompts takes time.
local MAX_PAGE_BYTES = 4 * 1024 * 1024

function batch_updates.steps_key(batch_id)
  return keys.batch(batch_id, 'update')
end

-- Replaces the job that runs final_verify with one that has these fields, or turns it off if `fields` is nil.
local function replace_final_verify(batch_id, fields)
  local job = jobs.load(jobs.final_verify_id(batch_id))
  -- A run of the old command is stopped, because it could revert a job that the new command accepts.
  if job and job.state and not jobs.ENDED[job.state] then
    job_state.set(job, 'succeeded', {})
    job_state.notify_worker(job)
  end
  hash.write(keys.batch(batch_id), { checked = false, check_error = false })
  if job then
    jobs.write(job.id, { spec = fields and fields.spec, removed_by_update = not fields and 1, result_unrecorded = false })
  elseif fields then
    new_jobs.insert(fields)
  end
end

-- `update` is { canary, is_repeat, kept, replaces_final_verify }. `has_steps` says whether the list of steps exists.
function batch_updates.begin(batch_id, update, has_steps, final_verify_fields)
  local batch, key = batches.load(batch_id), keys.batch(batch_id)
  hash.write(key, {
    updating = has_steps and 1, updated_at = now, first_deaths = false, first_reason = false,
    update_added = 0, update_changed = 0, update_requeued = 0, update_skipped = 0, update_kept = update.kept,
  })
  if update.replaces_final_verify then replace_final_verify(batch_id, final_verify_fields) end

  -- A request that is sent twice must not let twice as many jobs through a canary.
  local is_in_canary = batch.starts_left and not canary.is_over(batch)
  if not update.canary then
    canary.remove(batch_id)
  elseif not (update.is_repeat and is_in_canary) then
    canary.set_starts(batch_id, update.canary)
  end
  if batch.paused ~= 'user' then batches.resume(batch) end
  if has_steps then batches.set_state(batch, 'running') end
  events.emit('batch.updated', nil, batch_id)
end

local function apply_step(step, batch)
  if step.edit then return job_updates.edit(step.edit, batch) end
  if step.remove then return job_updates.remove(step.remove) end
  new_jobs.create(step.add)
  return 'added'
end

-- Applies up to `limit` steps. Returns whether the batch was updating.
function batch_updates.apply_page(batch_id, limit)
  local batch, key, steps = batches.load(batch_id), keys.batch(batch_id), batch_updates.steps_key(batch_id)
  if not batch or not batch.updating then return false end
  local bytes = 0
  for _ = 1, limit do
    local step = bytes < MAX_PAGE_BYTES and redis.call('LPOP', steps)
    if not step then break end
    bytes = bytes + #step
    local outcome = apply_step(cjson.decode(step), batch)
    if outcome then redis.call('HINCRBY', key, 'update_' .. outcome, 1) end
  end
  if redis.call('EXISTS', steps) == 0 then
    hash.write(key, { updating = false })
    -- A stage may have lost its last unfinished job to another stage.
    stages.open_lowest(batch_id)
  end
  changes.dirty_batches[batch_id] = true
  return true
end
