--[[
  Reads everything that /metrics shows, at one moment. Its cost does not grow with the number of jobs, or with the
  number of model names that have been used.

  args     day, waits, reasons
  returns  jobs, waiting  counts by state and by cause
           workers        the number of workers with a valid lease
           dead_letters   { size, by_reason, oldest_ms }
           pools          as in gate/read-pools.lua, for each provider and each labelled model
           spent_today    by unit, as the daily budgets count it
           batch_shares   by unit, the highest share of its budget that a running batch has spent
           stopped        the number of paused and incomplete batches, by cause
           counters       by name and label values, joined by tabs
           histograms     the same, followed by 'sum', 'more' or one of `bounds_ms`
           limits         the limits in force, as JSON text
]]
--- @include core/constants
--- @include core/hash
--- @include core/metrics
--- @include gate/budgets
--- @include gate/pool-summary
--- @include gate/pools

local function count_jobs()
  local counts = {}
  for _, state in ipairs(constants.JOB_STATES) do
    counts[state] = redis.call('ZCARD', keys.index('all', state))
  end
  -- A large batch is accepted some seconds before all of its jobs have records.
  for _, batch_id in ipairs(redis.call('SMEMBERS', keys.BATCHES_IN_PROGRESS)) do
    counts.queued = counts.queued + redis.call('LLEN', keys.submission(batch_id))
  end
  return counts
end

local function count_waiting()
  local waiting, ready = {}, 0
  for _, wait in ipairs(args.waits) do
    local all = redis.call('ZCARD', keys.waiting(wait))
    local due = wait == 'slot' and all or redis.call('ZCOUNT', keys.waiting(wait), '-inf', now)
    waiting[wait], ready = all - due, ready + due
  end
  local is_fleet_paused = redis.call('HEXISTS', keys.LIMITS, 'paused') == 1
  local paused = is_fleet_paused and ready or tonumber(redis.call('GET', keys.of('gauges', 'paused')) or 0)
  waiting.slot, waiting.paused = ready - paused, waiting.paused + paused
  return waiting
end

-- An API process that serves client keys holds a lease too, but runs no jobs.
local function count_workers()
  local count = 0
  for _, id in ipairs(redis.call('ZRANGE', keys.WORKERS, now, '+inf', 'BYSCORE')) do
    if not id:find('^api_') then count = count + 1 end
  end
  return count
end

local function count_dead_letters()
  local by_reason, all = {}, keys.dead_letters('all', 'all')
  for _, reason in ipairs(args.reasons) do
    by_reason[reason] = redis.call('ZCARD', keys.dead_letters('all', reason))
  end
  local oldest = redis.call('ZRANGE', all, 0, 0)[1]
  local died_at = oldest and redis.call('HGET', keys.job(oldest), 'ended_at') or now
  return { size = redis.call('ZCARD', all), by_reason = by_reason, oldest_ms = math.max(0, now - died_at) }
end

-- Every model name that anyone has sent has a pool, so pools are looked up from the bounded set of labels.
local function describe_pools()
  local described, labelled = {}, redis.call('SMEMBERS', keys.MODEL_LABELS)
  for provider, limits in pairs(pools.limits.providers) do
    described[#described + 1] = pool_summary.describe(pools.load(provider, limits), provider)
    local models = {}
    for model in pairs(limits.models or {}) do
      models[model] = true
    end
    for _, model in ipairs(labelled) do
      if redis.call('HEXISTS', keys.POOLS, provider .. '/' .. model) == 1 then models[model] = true end
    end
    for model in pairs(models) do
      local _, pool = pools.load_route(provider, model)
      described[#described + 1] = pool_summary.describe(pool, provider, model)
    end
  end
  return described
end

local function highest_share(unit)
  return tonumber(redis.call('ZRANGE', keys.of('gauges', 'shares', unit), -1, -1, 'WITHSCORES')[2] or 0)
end

return {
  jobs = count_jobs(),
  waiting = count_waiting(),
  workers = count_workers(),
  dead_letters = count_dead_letters(),
  pools = describe_pools(),
  spent_today = budgets.spending(keys.of('day', args.day)),
  batch_shares = { nano_usd = highest_share('nano_usd'), tokens = highest_share('tokens') },
  stopped = hash.read_all(keys.of('gauges', 'stopped')),
  counters = hash.read_all(keys.COUNTERS),
  histograms = hash.read_all(keys.HISTOGRAMS),
  bounds_ms = metrics.BOUNDS_MS,
  limits = redis.call('HGET', keys.LIMITS, 'in_force') or nil,
}
