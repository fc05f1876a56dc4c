--[[
  Closes a call, and applies what its response says about the provider's limits to the whole fleet.

  The reservation proves ownership here, in place of the fence. So a cancelled job's last call is still billed, a worker
  that has been reaped can change nothing, and sending this script twice is harmless.

  args     worker, call, usage (see lib/gate/billing.lua), quota (its readings, see lib/gate/quotas.lua), and at most one of
           served     the provider accepted the call
           throttle   { class, retry_after, is_concurrency_limit }: the provider throttled it, as with a 429
           park       the provider cannot be used for now (see lib/gate/circuit-breaker.lua)
           inconclusive  { probe_in, got_response }: the call failed in a way that says nothing about the limits
  returns  false if the call was already closed
]]
--- @include gate/billing
--- @include gate/circuit-breaker
--- @include gate/prompt-cache
--- @include gate/quotas
--- @include gate/throttling
--- @include gate/token-buckets

-- The same job sends every probe. If the provider fails only that job's requests, the other jobs must not stay parked.
local MAX_FAILED_PROBES = 3

local open_calls = keys.worker(args.worker, 'calls')
local call = json.decode_or(redis.call('HGET', open_calls, args.call))
if not call then return false end
redis.call('HDEL', open_calls, args.call)

local provider, model = pools.load_route(call.provider, call.model)
local state, parked = model.state, provider.state.parked
local is_probe = parked and parked.probe and parked.probe.call == args.call

if args.throttle or args.served then token_buckets.check_learnt(model, call, args.served) end
if args.throttle then
  throttling.record_throttle(state, call, args.throttle)
elseif args.served then
  throttling.record_success(state, call, args.usage.counted)
  -- Limit headers would have ended the ramp by now. This provider sends none, so the configured limits must do.
  if next(state.configured) or next(provider.state.configured) then adaptive_rate.end_opening_ramp(state) end
end

local function resume()
  circuit_breaker.resume(provider)
  adaptive_rate.start_ramp(state)
end

if args.park then
  -- A call that started before the provider was last resumed is out of date, and must not park it again.
  -- Nor must a client's call, because its own model, headers or output cap may be the cause. A job's next call will tell.
  local may_park = not call.client and call.at >= (provider.state.resumed_at or 0)
  if is_probe or not parked and may_park then circuit_breaker.park(provider, args.park) end
elseif is_probe and args.served then
  resume()
elseif is_probe and args.inconclusive then
  parked.probe_at = now + args.inconclusive.probe_in
  if args.inconclusive.got_response then parked.failed_probes = (parked.failed_probes or 0) + 1 end
  if parked.failed_probes == MAX_FAILED_PROBES then resume() end
end

if call.prefixes and args.served then
  prompt_cache.record_response(call, args.usage.tokens)
elseif call.prefixes then
  prompt_cache.record_failure(call, args.call, args.throttle and args.throttle.class == 'rate')
end

quotas.record(provider.state, call.at, args.quota, args.usage.tokens)
billing.close_call(call, { provider, model }, args.usage)
return true
