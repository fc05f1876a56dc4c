--[[
  One step of the work that is too long for one script: giving an accepted batch's jobs their records, and then, if
  it is cancelled, cancelling them. Any process may take the next step.

  args     id, limit
  returns  { again: whether to call again at once }, concluded
]]
--- @include conclude
--- @include create

local drafts = redis.call('LPOP', key('intake', args.id), args.limit) or {}
for _, draft in ipairs(drafts) do
  create_job(cjson.decode(draft))
end
if #drafts > 0 then return conclude({ again = true }) end

-- A job that is only mending work which has landed goes back to having succeeded.
local function stop(job)
  if job.commits and not job.committed and job.state ~= 'dead' then
    move(job, 'succeeded', {})
    tell_worker(job)
    return true
  end
  return cancel_job(job)
end

local stopped, landing = 0, 0
if redis.call('HEXISTS', key('batch', args.id), 'cancelled') == 1 then
  local check = load_job(check_id(args.id))
  if check and check.state and not ENDS[check.state] then cancel_job(check) end
  -- Queued jobs go first, or they would take the slots of the running ones.
  for _, state in ipairs({ 'queued', 'running', 'dead' }) do
    for _, id in ipairs(redis.call('ZRANGE', key('index', args.id, state), 0, args.limit - 1)) do
      if stop(load_job(id)) then
        stopped = stopped + 1
      elseif state ~= 'dead' then
        landing = landing + 1
      end
    end
    if stopped > 0 then break end
  end
  touched_batches[args.id] = true
end
-- A landing can still be outrun, and its job must then be cancelled after all.
if stopped + landing == 0 then redis.call('SREM', key('batches', 'unfolding'), args.id) end
return conclude({ again = stopped > 0 })
