--- @include pools

-- The verdict for a call that must not even queue, or nil. A parked provider lets one call through when a probe is due.
local function closed_verdict(provider)
  if limits.paused then return { kind = 'paused' } end
  local parked = provider.state.parked
  if not parked then return nil end
  local is_probing = parked.probe and redis.call('HEXISTS', key('worker', parked.probe.worker, 'calls'), parked.probe.call) == 1
  if is_probing or now < parked.probe_at then
    local ms = is_probing and 1000 or parked.probe_at - now
    return { kind = 'parked', on = parked.on, detail = parked.detail, as_of = now, ms = ms }
  end
end

-- Whether jobs for other models are waiting for a slot, and whether any for this one are.
local function demand_for_slots(lane)
  local own = redis.call('HEXISTS', key('lanes'), lane)
  return redis.call('HLEN', key('lanes')) > own, own == 1
end
