-- Stops calls while the fleet is paused or their provider is parked. A parked provider gets one probe call at a time.
--- @include core/events
--- @include gate/pools
--- @include scheduling/wait-queues
local circuit_breaker = {}

-- Returns the 'paused' or 'parked' result for a call that must not even queue, or nil. A pause stops only jobs.
function circuit_breaker.check(provider, is_client)
  if pools.limits.paused and not is_client then return { kind = 'paused' } end
  local parked = provider.state.parked
  if not parked then return nil end
  local probe = parked.probe
  local is_probing = probe and redis.call('HEXISTS', keys.worker(probe.worker, 'calls'), probe.call) == 1
  if is_probing or now < parked.probe_at then
    local ms = is_probing and 1000 or parked.probe_at - now
    return { kind = 'parked', on = parked.on, detail = parked.detail, as_of = now, ms = ms }
  end
end

-- Parks a provider until its next probe. `cause` is { on, detail, credential, probe_in, max_probe_in }. The time to the
-- probe is half the time that it has been parked, between those two bounds.
function circuit_breaker.park(provider, cause)
  local before = provider.state.parked
  local since = before and before.since or now
  local probe_at = now + math.max(cause.probe_in, math.min(math.ceil((now - since) / 2), cause.max_probe_in or 0))
  provider.state.parked = { on = cause.on, detail = cause.detail, credential = cause.credential, since = since, probe_at = probe_at }
  wait_queues.reschedule(provider.name, probe_at)
  if before then return end
  events.emit('provider.parked', nil, nil, cjson.encode({ provider = provider.name, waiting_on = cause.on, detail = cause.detail }))
end

function circuit_breaker.resume(provider)
  provider.state.parked, provider.state.resumed_at = nil, now
  wait_queues.wake({ provider.name })
  events.emit('provider.resumed', nil, nil, cjson.encode({ provider = provider.name }))
end
