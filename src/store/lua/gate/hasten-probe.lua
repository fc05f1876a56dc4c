--[[
  Lets a provider be tried again at once: on the user's word, or because its key has changed. The user's word also
  ends a long pause, since nothing else could undo a wrong `retry-after`.

  args     provider, credential (if given, act only if the provider was parked under another)
]]
--- @include pace
--- @include pools
--- @include rooms

local provider = load_pool(args.provider)
local parked = provider.state.parked
if parked and parked.credential ~= args.credential then
  parked.probe_at = now
  save_pools(provider)
  open_rooms({ provider.name })
end
if args.credential then return true end

local prefix = provider.name .. '/'
for _, name in ipairs(redis.call('HKEYS', key('pools'))) do
  local model = name:sub(1, #prefix) == prefix and load_pool(name)
  if model and model.state.pace and model.state.pace.since > now + MAX_PAUSE_MS then
    start_ramp(model.state)
    save_pools(model)
    open_rooms(redis.call('ZRANGE', key('rooms'), 0, -1))
  end
end
return true
