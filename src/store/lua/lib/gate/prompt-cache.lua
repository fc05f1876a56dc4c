--[[
  Tracks which shared prefixes are in a provider's cache. A prefix can be read only once the response that wrote it has
  begun, so calls that start together would all pay to write it. One of them, the warmer, goes first.

  Only a call with no cached conversation of its own names its `prefixes`, shortest first. Each is { id, share }, where
  `share` is its part of the call's input. A prefix has one entry, which expires with the provider's cache:
  answered_at           when the provider last answered a call with it
  warmer, waits_until   the call that the others wait for, and for how long
  is_cached             whether the provider's reports say that the next call will read it
  misses, missed_at     how often in a row it was sent and not read, and when that last happened
]]
--- @include core/json
--- @include core/keys
local prompt_cache = {}

-- A warmer that has had no response in this time is replaced. It may be hung, or its worker dead.
local WARMER_TTL_MS = 5000
-- Providers keep a prefix for at least five minutes from the start of the last request that had it.
local ENTRY_TTL_MS = 285 * 1000
-- A prefix's tokens are estimated from its bytes, so a report that covers this much of the estimate covers the prefix.
local MIN_REPORTED_SHARE = 0.7
-- A provider may drop a prefix early. So after this long with no calls, one call checks it before a burst follows.
local IDLE_MS = 1000

local function read(prefix)
  return json.decode_or(redis.call('GET', keys.of('cached', prefix.id)), {})
end

local function write(prefix, entry, ttl_ms)
  redis.call('SET', keys.of('cached', prefix.id), cjson.encode(entry), 'PX', ttl_ms)
end

-- Records in a model's state when its current run of calls began. Call it before any call is admitted.
function prompt_cache.note_activity(state)
  if state.in_flight == 0 and now - (state.used_at or 0) > IDLE_MS then state.busy_since = now end
end

-- Returns the share of a call's input that should come from the cache, and the prefixes that the call would warm.
-- Returns nil instead if the call should wait for a warmer.
function prompt_cache.look_up(state, prefixes, cannot_wait)
  local cached_share, to_warm = 0, {}
  for i = #prefixes, 1, -1 do
    local entry = read(prefixes[i])
    if entry.is_cached then cached_share = math.max(cached_share, prefixes[i].share) end
    if entry.answered_at and entry.answered_at >= (state.busy_since or 0) then break end
    if now >= (entry.waits_until or 0) then
      to_warm[#to_warm + 1] = prefixes[i]
    elseif not cannot_wait then
      return nil
    end
  end
  return cached_share, to_warm
end

function prompt_cache.start_warming(prefixes, call_id)
  for _, prefix in ipairs(prefixes) do
    local entry = read(prefix)
    entry.warmer, entry.waits_until = call_id, now + WARMER_TTL_MS
    write(prefix, entry, ENTRY_TTL_MS)
  end
end

-- Lets another call take over from a warmer that has failed. A call that hit a rate limit may have been larger than the
-- gate thought, so its prefixes count as expired. Otherwise each try would reserve too little, and be throttled again.
function prompt_cache.record_failure(call, call_id, hit_rate_limit)
  for _, prefix in ipairs(call.prefixes) do
    local entry = read(prefix)
    local was_warmer, may_have_expired = entry.warmer == call_id, hit_rate_limit and entry.is_cached
    if was_warmer then entry.warmer, entry.waits_until = nil, nil end
    if may_have_expired then entry.is_cached, entry.answered_at = false, nil end
    if was_warmer or may_have_expired then write(prefix, entry, ENTRY_TTL_MS) end
  end
end

local function apply_report(entry, prefix, call, tokens)
  local cached = tokens.cache_read_tokens + tokens.cache_write_tokens
  local enough = math.max(1, MIN_REPORTED_SHARE * prefix.share * (tokens.input_tokens + cached))
  if tokens.cache_read_tokens >= enough then
    entry.is_cached, entry.misses = true, nil
  elseif call.at > (entry.missed_at or 0) then
    -- Calls that were in flight together miss together, so they count once. A prefix that is written twice in a row and
    -- never read is not being cached, as when a gateway spreads its calls over several accounts.
    entry.misses, entry.missed_at = (entry.misses or 0) + 1, now
    entry.is_cached = cached >= enough and entry.misses == 1
  end
end

-- Records that the provider has read a call's input. `tokens` is its report, if it has made one yet.
function prompt_cache.record_response(call, tokens)
  local ttl_ms = call.at + ENTRY_TTL_MS - now
  if ttl_ms <= 0 then return end
  for _, prefix in ipairs(call.prefixes) do
    local entry = read(prefix)
    entry.answered_at, entry.warmer, entry.waits_until = now, nil, nil
    if tokens then apply_report(entry, prefix, call, tokens) end
    write(prefix, entry, ttl_ms)
  end
end
