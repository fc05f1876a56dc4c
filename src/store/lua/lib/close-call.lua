--- @include accounts
--- @include buckets
--- @include events
--- @include gauges

-- Users choose model names, and each one is several series in Prometheus.
local MAX_MODEL_LABELS = 100

local model_label = remembering(function(model)
  local labels = key('counters', 'models')
  if redis.call('SISMEMBER', labels, model) == 1 then return model end
  if redis.call('SCARD', labels) >= MAX_MODEL_LABELS then return 'other' end
  redis.call('SADD', labels, model)
  return model
end)

local TOKEN_TYPES = { input_tokens = 'input', cache_read_tokens = 'cache_read', cache_write_tokens = 'cache_write', output_tokens = 'output' }

-- Books what was reported of a call, along with any other `amounts`.
local function book_bill(call, bill, amounts)
  local model = model_label(call.model)
  -- For a batch's report. A job can use several models, so its own sums cannot tell this.
  local by_model = call.batch and not account_of(call.batch, 'batch').is_gone and key('batch', call.batch, 'models')
  local lane = call.provider .. '/' .. call.model
  local function note(field, amount)
    amounts[field] = amount
    if by_model then add(by_model, field .. ' ' .. lane, amount) end
  end

  for field, amount in pairs(bill.tokens or {}) do
    if amount ~= 0 then
      note(field, amount)
      count(amount, 'tokens', call.provider, model, TOKEN_TYPES[field])
    end
  end
  if bill.nano_usd then note('nano_usd', bill.nano_usd) end
  if bill.unpriced then note('unpriced_calls', 1) end
  for _, account in ipairs(accounts_of(call)) do
    book(account, amounts)
  end
  if by_model then defer(call.batch, function() gauge_batch(call.batch) end) end
  count(bill.nano_usd or 0, 'nano_usd', call.provider, model)
  count(1, 'model_calls', call.provider, model, bill.outcome)
end

local function note_unconfirmed(call, bill, amounts)
  local tokens = bill.tokens or {}
  local input, output = (tokens.input_tokens or 0) + (tokens.cache_write_tokens or 0), tokens.output_tokens or 0
  amounts.unconfirmed_calls = 1
  amounts.unconfirmed_tokens = math.max(0, call.hold.tokens - input - output)
  amounts.unconfirmed_nano_usd = math.max(0, call.hold.nano_usd - (bill.nano_usd or 0))
  if bill.outcome == 'ok' then return end
  -- Its reply is not there to be saved, so the same turn must be paid for again.
  amounts.lost_calls, amounts.cut_tokens = 1, input + output
  count((input > 0 and input or call.need.input_tokens) + output, 'tokens_lost', call.provider, model_label(call.model))
end

--[[
  Gives back all that a call held, and books what it used.

  bill.outcome    for the metrics; absent if the reservation stood for no call
  bill.counted    by dimension, what it took from the limits; absent to leave the estimate standing
  bill.tokens     what the provider reported, with its cost as `nano_usd` or else `unpriced`
  bill.open_ended it may have cost more than was reported, up to all that it held
]]
local function close_call(call, pools, bill)
  for _, pool in ipairs(pools) do
    pool.state.in_flight = math.max(0, pool.state.in_flight - 1)
    for _, bucket in ipairs(bill.counted and buckets_of(pool) or {}) do
      -- A later reading of the provider's own level has counted this call already.
      if call.serial > (bucket.state.covers or 0) then
        give_back(bucket, call.need[bucket.dimension] - bill.counted[bucket.dimension])
      end
    end
  end

  hold_worst_case(call, -1)
  local amounts = { ms_gate = call.waited }
  if not bill.outcome then return book(account_of(call.job, 'job'), amounts) end
  amounts.ms_model = now - call.at
  observe(now - call.at, 'call_latency', call.provider)
  if bill.open_ended then note_unconfirmed(call, bill, amounts) end
  book_bill(call, bill, amounts)
end
