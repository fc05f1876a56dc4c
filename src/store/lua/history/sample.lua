--[[
  Adds what the fleet's counters have gained since the last sample to the present step of each range. Each gain is
  booked once, whichever process samples it, and an idle fleet writes nothing.

  args     ranges = { { name, step_ms, points } }, outcomes (the figure that each outcome of a call counts towards)
  returns  whether there was any gain
]]
local function figure_of(counter)
  local name, last_label = counter:match('^[^\t]*'), counter:match('[^\t]*$')
  if name == 'tokens' then return last_label .. '_tokens' end
  if name == 'model_calls' then return args.outcomes[last_label] end
  if name == 'nano_usd' then return name end
end

local totals = {}
for counter, value in pairs(read_all(key('counters'))) do
  local figure = figure_of(counter)
  if figure then totals[figure] = (totals[figure] or 0) + value end
end

local sampled, gains = read_all(key('history', 'sampled')), {}
-- What was counted before the first sample has no known time.
if not sampled.since then write(key('history', 'sampled'), { since = now }) end
for figure, total in pairs(totals) do
  local gain = total - (sampled[figure] or 0)
  if gain ~= 0 then redis.call('HSET', key('history', 'sampled'), figure, total) end
  if gain > 0 and sampled.since then gains[figure] = gain end
end
if not next(gains) then return false end

for _, range in ipairs(args.ranges) do
  local series, at, span = key('history', range.name), now - now % range.step_ms, range.points * range.step_ms
  local point = decode(redis.call('ZRANGE', series, at, at, 'BYSCORE')[1], { at = at })
  for figure, gain in pairs(gains) do
    point[figure] = (point[figure] or 0) + gain
  end
  redis.call('ZREMRANGEBYSCORE', series, at, at)
  redis.call('ZREMRANGEBYSCORE', series, '-inf', at - span)
  redis.call('ZADD', series, at, cjson.encode(point))
  redis.call('PEXPIRE', series, span)
end
return true
