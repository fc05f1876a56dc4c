--[[
  Takes the word of a program whose calls do not pass the gate: what a reply used, or that it has met a usage limit.

  args     id, fence, provider, model, day, and bill (see lib/close-call.lua) or park (see lib/park.lua)
  returns  whether it may go on, as one of admit.lua's verdicts
]]
--- @include close-call
--- @include closed
--- @include owner
--- @include park
--- @include windows

local job = owned(args.id, args.fence, 'batch_id', 'root_id', 'schedule')
if not job then return { kind = 'revoked' } end

if args.park then
  local provider = load_pools(args.provider, args.model)
  if not provider.state.parked then park(provider, args.park) end
  save_pools(provider)
  return closed_verdict(provider) or { kind = 'go' }
end

local call = { job = args.id, root = job.root_id, batch = job.batch_id, day = args.day, provider = args.provider, model = args.model }
book_bill(call, args.bill, {})
for _, account in ipairs(accounts_of(call)) do
  for _, budget in ipairs(budgets_of(account)) do
    if budget.spent >= budget.limit then return { kind = 'over_budget', budget = budget, needs = 0, as_of = now, day = args.day } end
  end
end
local is_paused = limits.paused or job.batch_id and redis.call('HEXISTS', key('batch', job.batch_id), 'paused') == 1
return { kind = (is_paused or wait_for_window(job)) and 'paused' or 'go' }
