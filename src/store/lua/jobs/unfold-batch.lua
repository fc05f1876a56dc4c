--[[
  One step of the work that is too long for one script: giving an accepted batch's jobs their records, and then, if
  it is cancelled, cancelling them. Any process may take the next step.

  args     id, limit
  returns  { issued, voided: tickets; more: whether to call again at once }
]]
--- @include cancel
--- @include create

local issued, voided = {}, {}
local is_cancelled = redis.call('HEXISTS', key('batch', args.id), 'cancelled') == 1

for _, draft in ipairs(redis.call('LPOP', key('intake', args.id), args.limit) or {}) do
  local ticket = create_job(draft)
  -- With a ticket it could start, and spend, before its turn to be cancelled.
  if not is_cancelled then issued[#issued + 1] = ticket end
end
if #issued > 0 then return { issued = issued, voided = voided, more = true } end

local cancelled, landing = 0, 0
if is_cancelled then
  -- Queued jobs go first, or they would take the slots of the running ones.
  for _, state in ipairs({ 'queued', 'running', 'dead' }) do
    for _, id in ipairs(redis.call('ZRANGE', key('index', args.id, state), 0, args.limit - 1)) do
      local ticket = cancel_job(id)
      if ticket == false then landing = landing + 1 else cancelled = cancelled + 1 end
      voided[#voided + 1] = ticket or nil
    end
    if cancelled > 0 then break end
  end
end
-- A landing can still be outrun, and its job must then be cancelled after all.
if cancelled + landing == 0 then redis.call('SREM', key('batches', 'unfolding'), args.id) end
return { issued = issued, voided = voided, more = cancelled > 0 }
