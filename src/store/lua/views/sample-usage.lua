--[[
  Adds the growth of the fleet's counters since the last sample to the current point of each range. Each increase is
  recorded once, whichever process samples it, and an idle fleet writes nothing.

  args     ranges = { { name, step_ms, points } },
           outcomes (the figure that counts each outcome of a call; any other outcome is a failure)
  returns  whether any counter has grown
]]
--- @include core/hash
--- @include core/json
--- @include core/keys

local function figure_of(counter)
  local name, last_label = counter:match('^[^\t]*'), counter:match('[^\t]*$')
  if name == 'tokens' then return last_label .. '_tokens' end
  if name == 'model_calls' then return args.outcomes[last_label] or 'failed_calls' end
  if name == 'nano_usd' or name == 'unpriced_calls' then return name end
end

local totals = {}
for counter, value in pairs(hash.read_all(keys.COUNTERS)) do
  local figure = figure_of(counter)
  if figure then totals[figure] = (totals[figure] or 0) + value end
end

local sampled_key = keys.of('history', 'sampled')
local sampled, increases = hash.read_all(sampled_key), {}
-- The first sample records no increase, because the time of the earlier counts is unknown.
if not sampled.since then hash.write(sampled_key, { since = now }) end
-- The same holds for the figures that an earlier release did not sample.
for _, figure in ipairs({ 'failed_calls', 'cancelled_calls' }) do
  if not sampled[figure] then
    sampled[figure] = totals[figure] or 0
    redis.call('HSET', sampled_key, figure, sampled[figure])
  end
end
for figure, total in pairs(totals) do
  local increase = total - (sampled[figure] or 0)
  if increase ~= 0 then redis.call('HSET', sampled_key, figure, total) end
  if increase > 0 and sampled.since then increases[figure] = increase end
end
if not next(increases) then return false end

for _, range in ipairs(args.ranges) do
  local series, at, span = keys.of('history', range.name), now - now % range.step_ms, range.points * range.step_ms
  local point = json.decode_or(redis.call('ZRANGE', series, at, at, 'BYSCORE')[1], { at = at })
  for figure, increase in pairs(increases) do
    point[figure] = (point[figure] or 0) + increase
  end
  redis.call('ZREMRANGEBYSCORE', series, at, at)
  redis.call('ZREMRANGEBYSCORE', series, '-inf', at - span)
  redis.call('ZADD', series, at, cjson.encode(point))
  redis.call('PEXPIRE', series, span)
end
return true
