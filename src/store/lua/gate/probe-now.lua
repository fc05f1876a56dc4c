--[[
  Lets a parked provider be probed at once, because the user asked or because its key has changed. A user's request also
  ends any long pause of the provider's models, because nothing else can undo a wrong `retry-after`.

  args     provider, credential (if given, act only if the provider was parked with a different one)
  returns  true
]]
--- @include gate/adaptive-rate
--- @include gate/pools
--- @include scheduling/wait-queues

local provider = pools.load(args.provider)
local parked = provider.state.parked
if parked and parked.credential ~= args.credential then
  parked.probe_at = now
  pools.save(provider)
  wait_queues.wake({ provider.name })
end
if args.credential then return true end

local prefix = provider.name .. '/'
for _, name in ipairs(redis.call('HKEYS', keys.POOLS)) do
  local model = name:sub(1, #prefix) == prefix and pools.load(name)
  local limiter = model and model.state.adaptive_rate
  if limiter and limiter.since > now + adaptive_rate.MAX_PAUSE_MS then
    adaptive_rate.start_ramp(model.state)
    pools.save(model)
    wait_queues.wake_all()
  end
end
return true
