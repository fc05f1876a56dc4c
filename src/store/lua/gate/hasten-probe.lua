--[[
  Lets a parked provider be tried again at once: on the user's word, or because its key has changed.

  args     provider, credential (if given, act only if the provider was parked under another)
  returns  whether it did
]]
--- @include pools
--- @include rooms

local provider = load_pool(args.provider)
local parked = provider.state.parked
if not parked or parked.credential == args.credential then return false end
parked.probe_at = now
save_pools(provider)
open_rooms({ provider.name })
return true
