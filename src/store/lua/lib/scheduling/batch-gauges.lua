-- Keeps the fleet-wide gauges about unfinished batches. Each batch updates them as it changes, so a scrape reads no batch.
--- @include core/hash
--- @include core/keys
--- @include gate/budgets
local batch_gauges = {}

-- Ranks a running batch by the share of each budget that it has spent.
local function update_budget_shares(id, batch)
  local shares = {}
  for _, budget in ipairs(batch.state == 'running' and budgets.of({ key = keys.batch(id), limits = batch }) or {}) do
    shares[budget.unit] = budget.spent / math.max(1, budget.limit)
  end
  if not next(shares) and not batch.gauged_budgets then return end
  for _, unit in ipairs(budgets.UNITS) do
    if shares[unit] then
      redis.call('ZADD', keys.of('gauges', 'shares', unit), shares[unit], id)
    else
      redis.call('ZREM', keys.of('gauges', 'shares', unit), id)
    end
  end
  local is_gauged = next(shares) and '1' or nil
  if is_gauged ~= batch.gauged_budgets then hash.write(keys.batch(id), { gauged_budgets = is_gauged or false }) end
end

-- Counts the jobs that a pause holds back. Pausing does not change them, so they are stored as waiting for a slot.
local function update_paused_count(id, batch)
  local paused_jobs = batch.paused and tonumber(redis.call('HGET', keys.batch(id, 'waiting'), 'slot')) or 0
  local change = paused_jobs - (batch.gauged_paused or 0)
  if change == 0 then return end
  redis.call('INCRBY', keys.of('gauges', 'paused'), change)
  hash.write(keys.batch(id), { gauged_paused = paused_jobs })
end

-- Counts the batches that cannot move. None of them expires, so each leaves the count by changing its state.
local function update_stopped_count(id, batch)
  local cause = batch.state == 'incomplete' and 'incomplete' or batch.state == 'running' and batch.paused or nil
  if cause == batch.gauged_stop then return end
  if batch.gauged_stop then hash.add_count(keys.of('gauges', 'stopped'), batch.gauged_stop, -1) end
  if cause then hash.add_count(keys.of('gauges', 'stopped'), cause, 1) end
  hash.write(keys.batch(id), { gauged_stop = cause or false })
end

function batch_gauges.update(id)
  local batch = hash.read(keys.batch(id), 'state', 'paused', 'budget_nano_usd', 'budget_tokens', 'gauged_budgets', 'gauged_paused',
    'gauged_stop')
  update_budget_shares(id, batch)
  update_paused_count(id, batch)
  update_stopped_count(id, batch)
end
