--[[
  Closes a call, and lets the whole fleet learn from how it ended. The reservation is the proof of ownership here:
  a cancelled job's last call is still billed, and a worker that was given up for dead can change nothing.

  args     worker, call, bill (see lib/close-call.lua), and at most one of
           served    the provider took the call
           throttle  { class, retry_after, crowded }
           park      { on, detail, probe_in, credential }
           no_answer { probe_in, reached }: if this was a probe, it proved nothing
  returns  false if the call was closed already
]]
--- @include close-call
--- @include pace
--- @include park
--- @include rooms

-- The same job probes each time. If the provider fails it for reasons of its own, it must not keep all others parked.
local MAX_FAILED_PROBES = 3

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

local function resume()
  provider.state.parked, provider.state.resumed_at = nil, now
  start_ramp(state)
  open_rooms({ provider.name })
  emit('provider.resumed', nil, nil, cjson.encode({ provider = provider.name }))
end

if args.park then
  -- A call from before the last park brings old news.
  if is_probe or not parked and call.at >= (provider.state.resumed_at or 0) then park(provider, args.park) end
elseif is_probe and args.served then
  resume()
elseif is_probe and args.no_answer then
  parked.probe_at = now + args.no_answer.probe_in
  if args.no_answer.reached then parked.failed_probes = (parked.failed_probes or 0) + 1 end
  if parked.failed_probes == MAX_FAILED_PROBES then resume() end
end

close_call(call, { provider, model }, args.bill)
save_pools(provider, model)
return true
