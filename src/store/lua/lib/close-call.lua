--- @include accounts
--- @include buckets
--- @include events
--- @include gauges

-- Users choose model names, and each one is several series in Prometheus.
local MAX_MODEL_LABELS = 100

local labelled = {}

local function model_label(model)
  if labelled[model] then return model end
  local labels = key('counters', 'models')
  if redis.call('SISMEMBER', labels, model) == 0 then
    if redis.call('SCARD', labels) >= MAX_MODEL_LABELS then return 'other' end
    redis.call('SADD', labels, model)
  end
  labelled[model] = true
  return model
end

-- For a batch's report. A job can use several models, so its own sums cannot tell this.
local function book_by_model(call, amounts)
  if not is_open(key('batch', call.batch)) then return end
  local models, route = key('batch', call.batch, 'models'), ' ' .. call.provider .. '/' .. call.model
  for _, field in ipairs({ 'input_tokens', 'cache_read_tokens', 'cache_write_tokens', 'output_tokens', 'nano_usd', 'unpriced_calls' }) do
    if (amounts[field] or 0) ~= 0 then add(models, field .. route, amounts[field]) end
  end
end

-- Books what was reported of a call, along with any other `amounts`.
local function book_bill(call, bill, amounts)
  local model = model_label(call.model)
  for field, amount in pairs(bill.tokens or {}) do
    amounts[field] = amount
    count(amount, 'tokens', call.provider, model, field:sub(1, -1 - #'_tokens'))
  end
  amounts.nano_usd, amounts.unpriced_calls = bill.nano_usd, bill.unpriced and 1 or nil
  book(call, amounts)
  if call.batch then
    book_by_model(call, amounts)
    defer(call.batch, function() gauge_batch(call.batch) end)
  end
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

  local amounts = { held_nano_usd = -call.hold.nano_usd, held_tokens = -call.hold.tokens, ms_gate = call.waited }
  if not bill.outcome then return book(call, amounts) end
  amounts.ms_model = now - call.at
  observe(now - call.at, 'call_latency', call.provider)
  if bill.open_ended then note_unconfirmed(call, bill, amounts) end
  book_bill(call, bill, amounts)
end
