--[[
  Closes calls and charges what they used. A `usage` has these fields:

  outcome     the label for the metrics; absent if the reservation was never used for a call
  counted     by dimension, what the call took from the rate limits; if absent, the estimate stands
  tokens      what the provider reported, with the cost in `nano_usd`, or else `unpriced`
  saved       what the call saved (see jobs/savings.lua)
  is_incomplete  whether the call may have cost more than was reported, up to all that it held
]]
--- @include core/metrics
--- @include gate/accounts
--- @include gate/token-buckets
--- @include jobs/savings
--- @include scheduling/batch-gauges
local billing = {}

-- Users choose model names, and each name adds several series to Prometheus.
local MAX_MODEL_LABELS = 100

local TOKEN_TYPES = { input_tokens = 'input', cache_read_tokens = 'cache_read', cache_write_tokens = 'cache_write', output_tokens = 'output' }

local model_label = script.memoize(function(model)
  if redis.call('SISMEMBER', keys.MODEL_LABELS, model) == 1 then return model end
  if redis.call('SCARD', keys.MODEL_LABELS) >= MAX_MODEL_LABELS then return 'other' end
  redis.call('SADD', keys.MODEL_LABELS, model)
  return model
end)

-- Charges a call's usage, and any other `amounts`, to its accounts and to the metrics.
function billing.charge(call, usage, amounts)
  local model = model_label(call.model)
  -- A batch's report needs totals by model. A job can use several models, so the jobs' own totals cannot give them.
  local by_model = call.batch and not accounts.load(call.batch, 'batch').is_deleted and keys.batch(call.batch, 'models')
  local route_key = call.provider .. '/' .. call.model
  local function add(field, amount)
    amounts[field] = amount
    if call.is_review then amounts['review_' .. field] = amount end
    if by_model then increments.add(by_model, field .. ' ' .. route_key, amount) end
  end

  for field, amount in pairs(usage.tokens or {}) do
    if amount ~= 0 then
      add(field, amount)
      metrics.count(amount, 'tokens', call.provider, model, TOKEN_TYPES[field])
    end
  end
  if usage.nano_usd then add('nano_usd', usage.nano_usd) end
  if usage.unpriced then
    add('unpriced_calls', 1)
    metrics.count(1, 'unpriced_calls')
  end
  if usage.saved then savings.add_call(usage.saved, amounts) end
  if call.is_review then
    amounts.review_calls = 1
    metrics.count(usage.nano_usd or 0, 'review_nano_usd')
  end
  if call.client then client_keys.record_call(call, amounts, TOKEN_TYPES) end
  for _, account in ipairs(accounts.of_call(call)) do
    accounts.charge(account, amounts)
  end
  if by_model then script.defer(call.batch, batch_gauges.update) end
  metrics.count(usage.nano_usd or 0, 'nano_usd', call.provider, model)
  metrics.count(1, 'model_calls', call.provider, model, usage.outcome)
end

local function add_unconfirmed(call, usage, amounts)
  local tokens = usage.tokens or {}
  local input, output = (tokens.input_tokens or 0) + (tokens.cache_write_tokens or 0), tokens.output_tokens or 0
  local most = call.client and usage.outcome == 'cancelled' and client_keys.interrupted_cost(call, usage) or call.hold
  amounts.unconfirmed_calls = 1
  amounts.unconfirmed_tokens = math.max(0, most.tokens - input - output)
  amounts.unconfirmed_nano_usd = math.max(0, most.nano_usd - (usage.nano_usd or 0))
  if usage.outcome == 'ok' or call.client then return end
  -- There is no reply to save, so the same turn must be paid for again.
  amounts.lost_calls, amounts.cut_tokens = 1, input + output
  metrics.count((input > 0 and input or call.need.input_tokens) + output, 'tokens_lost', call.provider, model_label(call.model))
end

-- Releases everything that a call reserved, and charges what it used.
function billing.close_call(call, route_pools, usage)
  local refunds = { requests = nil, input_tokens = nil, output_tokens = nil, tokens = nil }
  for dimension, counted in pairs(usage.counted or {}) do
    refunds[dimension] = call.need[dimension] - counted
  end
  for _, pool in ipairs(route_pools) do
    pool.state.in_flight = math.max(0, pool.state.in_flight - 1)
    if usage.counted then token_buckets.correct(pool, call, refunds) end
    pools.save(pool)
  end

  accounts.hold(call, -1)
  if not usage.outcome then return accounts.charge(accounts.load(call.job, 'job'), { ms_gate = call.waited }) end
  local amounts = { ms_gate = call.waited, ms_model = now - call.at, nano_usd = nil, input_tokens = nil, output_tokens = nil }
  metrics.observe(now - call.at, 'call_latency', call.provider)
  if usage.is_incomplete then add_unconfirmed(call, usage, amounts) end
  billing.charge(call, usage, amounts)
end
