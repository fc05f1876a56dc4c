--- @include events

-- `cause` is { on, detail, probe_in, credential }.
local function park(provider, cause)
  local before = provider.state.parked
  provider.state.parked = {
    on = cause.on, detail = cause.detail, credential = cause.credential,
    since = before and before.since or now, probe_at = now + cause.probe_in,
  }
  redis.call('ZADD', key('rooms'), 'XX', now + cause.probe_in, provider.name)
  if not before then emit('provider.parked', nil, nil, cjson.encode({ provider = provider.name, waiting_on = cause.on })) end
end
