--[[
  Records a report from a program whose calls bypass the gate: what a reply used, or that it has hit a usage limit.

  args     id, fence, provider, model, day, and either usage (see lib/gate/billing.lua) or park (see lib/gate/circuit-breaker.lua)
  returns  whether the program may continue, as one of the results of admit.lua
]]
--- @include gate/billing
--- @include gate/circuit-breaker
--- @include scheduling/windows

local job = jobs.read_if_owner(args.id, args.fence, 'batch_id', 'root_id', 'schedule')
if not job then return { kind = 'revoked' } end

if args.park then
  local provider = pools.load_route(args.provider, args.model)
  if not provider.state.parked then circuit_breaker.park(provider, args.park) end
  pools.save(provider)
  return circuit_breaker.check(provider) or { kind = 'go' }
end

local call = { job = args.id, root = job.root_id, batch = job.batch_id, day = args.day, provider = args.provider, model = args.model }
billing.charge(call, args.usage, {})
for _, account in ipairs(accounts.of_call(call)) do
  for _, budget in ipairs(budgets.of(account)) do
    if budget.spent >= budget.limit then return budgets.deny(call, account, budget, 0) end
  end
end
local is_paused = pools.limits.paused or job.batch_id and redis.call('HEXISTS', keys.batch(job.batch_id), 'paused') == 1
return { kind = (is_paused or windows.wait_of(job)) and 'paused' or 'go' }
