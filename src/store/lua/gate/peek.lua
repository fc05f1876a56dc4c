--[[
  Checks whether the gate would turn a job's calls away, so that the job need not build a workspace first.

  args     provider, model, id, fence, day, has_fallback
  returns  { denial: a 'paused', 'parked' or 'deferred' result as in admit.lua, if any;
             contested: whether jobs for other models are waiting for a slot }
]]
--- @include gate/admission-queue
--- @include gate/circuit-breaker
--- @include gate/funding

local provider, model = pools.load_route(args.provider, args.model)
local denial = circuit_breaker.check(provider)
local job = not denial and jobs.read_if_owner(args.id, args.fence, 'batch_id', 'root_id')
if job then
  local call = { job = args.id, root = job.root_id, batch = job.batch_id, day = args.day }
  denial = funding.check(call, not args.has_fallback and provider or nil)
end
return { denial = denial, contested = (admission_queue.slot_demand(model.name)) }
