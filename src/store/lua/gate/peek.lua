--[[
  Checks whether the gate would turn a job's calls away, so that the job need not build a workspace first.

  args     provider, model
  returns  { denial: a 'paused' or 'parked' result as in admit.lua, if any;
             contested: whether jobs for other models are waiting for a slot }
]]
--- @include gate/admission-queue
--- @include gate/circuit-breaker

local provider, model = pools.load_route(args.provider, args.model)
return { denial = circuit_breaker.check(provider), contested = (admission_queue.slot_demand(model.name)) }
