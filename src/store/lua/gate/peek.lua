--[[
  Tells a job, before it builds a workspace, whether it would only be sent away.

  args     provider, model
  returns  { verdict: 'paused' or 'parked', as admit.lua gives them; contested }
]]
--- @include closed

local provider, model = load_pools(args.provider, args.model)
return { verdict = closed_verdict(provider), contested = (demand_for_slots(model.name)) }
