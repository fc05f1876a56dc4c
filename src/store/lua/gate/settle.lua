--[[
  Closes a call, and lets the whole fleet learn from how it ended. The reservation is the proof of ownership here:
  a cancelled job's last call is still billed, and a worker that was given up for dead can change nothing.

  args     worker, call, bill (see lib/close-call.lua), and at most one of
           served    the provider took the call
           throttle  { class, retry_after, crowded }
           park      { on, detail, probe_in, credential }
           no_answer { probe_in }: if this was a probe, it proved nothing
  returns  false if the call was closed already
]]
--- @include close-call
--- @include pace
--- @include rooms

local calls = key('worker', args.worker, 'calls')
local call = decode(redis.call('HGET', calls, args.call))
if not call then return false end
redis.call('HDEL', calls, args.call)

local provider, model = load_pools(call.provider, call.model)
local state, parked = model.state, provider.state.parked
local is_probe = parked and parked.probe and parked.probe.call == args.call

if args.throttle then
  count_served(state, -call.weight)
  slow_down(state, call, args.throttle)
elseif args.served then
  if call.serial > (state.cut_at_serial or 0) then state.refusals = nil end
  if state.window then state.window = state.window < 1000 and state.window + 1 / state.window / 4 or nil end
  -- The provider sends no headers to wait for, so the configured limits must do.
  if state.pace and state.pace.opening and (next(state.configured) or next(provider.state.configured)) then state.pace = nil end
end

if args.park and (is_probe or not parked) then
  local park = args.park
  provider.state.parked = {
    on = park.on, detail = park.detail, credential = park.credential,
    since = parked and parked.since or now, probe_at = now + park.probe_in,
  }
  redis.call('ZADD', key('rooms'), 'XX', now + park.probe_in, provider.name)
  if not parked then emit('provider.parked', nil, nil, cjson.encode({ provider = provider.name, waiting_on = park.on })) end
elseif is_probe and args.no_answer then
  parked.probe_at = now + args.no_answer.probe_in
elseif is_probe and (args.served or args.throttle) then
  provider.state.parked = nil
  if args.served then start_ramp(state) end
  open_rooms({ provider.name })
  emit('provider.resumed', nil, nil, cjson.encode({ provider = provider.name }))
end

close_call(call, { provider, model }, args.bill)
save_pools(provider, model)
return true
