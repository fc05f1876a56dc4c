--- @include accounts
--- @include buckets
--- @include events

-- Users choose model names, and each one is several series in Prometheus.
local MAX_MODEL_LABELS = 100

local function model_label(model)
  local labels = key('counters', 'models')
  if redis.call('SISMEMBER', labels, model) == 1 then return model end
  if redis.call('SCARD', labels) >= MAX_MODEL_LABELS then return 'other' end
  redis.call('SADD', labels, model)
  return model
end

--[[
  Gives back all that a call held, and books what it used.

  bill.outcome    for the metrics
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

  local amounts = { held_nano_usd = -call.hold.nano_usd, held_tokens = -call.hold.tokens }
  local model, tokens = model_label(call.model), bill.tokens or {}
  for field, amount in pairs(tokens) do
    amounts[field] = amount
    count(amount, 'tokens', call.provider, model, (field:gsub('_tokens$', '')))
  end
  amounts.nano_usd, amounts.unpriced_calls = bill.nano_usd, bill.unpriced and 1 or nil
  if bill.open_ended then
    local reported = (tokens.input_tokens or 0) + (tokens.cache_write_tokens or 0) + (tokens.output_tokens or 0)
    amounts.unconfirmed_calls = 1
    amounts.unconfirmed_tokens = math.max(0, call.hold.tokens - reported)
    amounts.unconfirmed_nano_usd = math.max(0, call.hold.nano_usd - (bill.nano_usd or 0))
  end
  book(call, amounts)
  count(bill.nano_usd or 0, 'nano_usd', call.provider, model)
  count(1, 'model_calls', call.provider, model, bill.outcome)
end
