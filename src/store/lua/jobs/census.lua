--[[
  Everything that /metrics shows, at one moment. Its cost grows neither with the number of jobs nor with the number
  of model names that have been used.

  args     day, states, waits, reasons
  returns  jobs, waiting  counts by state and by cause
           workers        those whose lease is good
           letters        { size, by_reason, oldest_ms } of the dead-letter queue
           pools          { provider, model, in_flight, parked, buckets }, for each provider and each labelled model
           spent_today    by unit, as the daily budgets count it
           batch_shares   by unit, the highest share of its budget that a running batch has spent
           counters       by name and labels, joined by tabs
           histograms     likewise, and then by 'sum', 'more' or one of `bounds_ms`
           limits         those in force, as JSON text
]]
--- @include buckets
--- @include budgets
--- @include events
--- @include pools

local function count_jobs()
  local jobs = {}
  for _, state in ipairs(args.states) do
    jobs[state] = redis.call('ZCARD', key('index', 'all', state))
  end
  -- A large batch is accepted some seconds before all of its jobs have records.
  for _, batch_id in ipairs(redis.call('SMEMBERS', key('batches', 'unfolding'))) do
    jobs.queued = jobs.queued + redis.call('LLEN', key('intake', batch_id))
  end
  return jobs
end

local function count_waiting()
  local waiting, ready = {}, 0
  for _, wait in ipairs(args.waits) do
    local all = redis.call('ZCARD', key('waiting', wait))
    local due = wait == 'slot' and all or redis.call('ZCOUNT', key('waiting', wait), '-inf', now)
    waiting[wait], ready = all - due, ready + due
  end
  local is_all_paused = redis.call('HEXISTS', key('limits'), 'paused') == 1
  local held_back = is_all_paused and ready or tonumber(redis.call('GET', key('gauges', 'paused')) or 0)
  waiting.slot, waiting.paused = ready - held_back, waiting.paused + held_back
  return waiting
end

local function count_letters()
  local by_reason, all = {}, key('letters', 'all', 'all')
  for _, reason in ipairs(args.reasons) do
    by_reason[reason] = redis.call('ZCARD', key('letters', 'all', reason))
  end
  local oldest = redis.call('ZRANGE', all, 0, 0)[1]
  local died_at = oldest and redis.call('HGET', key('job', oldest), 'ended_at') or now
  return { size = redis.call('ZCARD', all), by_reason = by_reason, oldest_ms = math.max(0, now - died_at) }
end

local function describe(pool, provider, model)
  local state, buckets = pool.state, describe_buckets(pool)
  return { provider = provider, model = model, in_flight = state.in_flight, parked = state.parked ~= nil, buckets = buckets }
end

-- Pools are looked up by the bounded set of labels. There is a pool for every name that anyone has sent.
local function describe_pools()
  local pools, labelled = {}, redis.call('SMEMBERS', key('counters', 'models'))
  for provider, own in pairs(limits.providers) do
    pools[#pools + 1] = describe(load_pool(provider, own), provider)
    local models = {}
    for model in pairs(own.models or {}) do
      models[model] = true
    end
    for _, model in ipairs(labelled) do
      if redis.call('HEXISTS', key('pools'), provider .. '/' .. model) == 1 then models[model] = true end
    end
    for model in pairs(models) do
      local _, pool = load_pools(provider, model)
      pools[#pools + 1] = describe(pool, provider, model)
    end
  end
  return pools
end

local function highest_share(unit)
  return tonumber(redis.call('ZRANGE', key('gauges', 'shares', unit), -1, -1, 'WITHSCORES')[2] or 0)
end

return {
  jobs = count_jobs(),
  waiting = count_waiting(),
  workers = redis.call('ZCOUNT', key('workers'), now, '+inf'),
  letters = count_letters(),
  pools = describe_pools(),
  spent_today = spending_of(key('day', args.day)),
  batch_shares = { nano_usd = highest_share('nano_usd'), tokens = highest_share('tokens') },
  counters = read_all(key('counters')),
  histograms = read_all(key('histograms')),
  bounds_ms = BOUNDS_MS,
  limits = redis.call('HGET', key('limits'), 'in_force') or nil,
}
