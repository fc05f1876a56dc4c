-- Fleet-wide figures about running batches. They are kept up as each batch changes, so that a scrape visits none.
--- @include budgets

-- Ranks a batch by the share of each budget that it has spent, for as long as it runs.
local function gauge_budgets(id, batch)
  local shares = {}
  for _, budget in ipairs(batch.state == 'running' and budgets_of({ key = key('batch', id), budgets = batch }) or {}) do
    shares[budget.unit] = budget.spent / math.max(1, budget.limit)
  end
  if not next(shares) and not batch.gauged_budgets then return end
  for _, unit in ipairs({ 'nano_usd', 'tokens' }) do
    if shares[unit] then
      redis.call('ZADD', key('gauges', 'shares', unit), shares[unit], id)
    else
      redis.call('ZREM', key('gauges', 'shares', unit), id)
    end
  end
  write(key('batch', id), { gauged_budgets = next(shares) and 1 or false })
end

-- Pausing a batch moves none of its jobs, so those that it holds back are still filed as waiting for a slot.
local function gauge_pause(id, batch)
  local held_back = batch.paused and tonumber(redis.call('HGET', key('batch', id, 'waiting'), 'slot')) or 0
  local change = held_back - (batch.gauged_paused or 0)
  if change == 0 then return end
  redis.call('INCRBY', key('gauges', 'paused'), change)
  write(key('batch', id), { gauged_paused = held_back })
end

local function gauge_batch(id)
  local batch = read(key('batch', id), 'state', 'paused', 'budget_nano_usd', 'budget_tokens', 'gauged_budgets', 'gauged_paused')
  gauge_budgets(id, batch)
  gauge_pause(id, batch)
end
