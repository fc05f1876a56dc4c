--[[
  Lets the calls that wait for a warmer go, because its response has begun.

  args     worker, call; and, if the provider has already reported its input: tokens, and counted (the input tokens that
           count against the limits)
  returns  false if the call is closed
]]
--- @include gate/pools
--- @include gate/prompt-cache
--- @include gate/token-buckets

local open_calls = keys.worker(args.worker, 'calls')
local call = json.decode_or(redis.call('HGET', open_calls, args.call))
if not call then return false end
prompt_cache.record_response(call, args.tokens)
if not args.counted then return true end

-- A worker's first estimate is about four times too high, and the other calls would wait for that excess until it is settled.
local excess = call.need.input_tokens - args.counted
local refunds = { input_tokens = excess, tokens = excess }
for _, pool in ipairs({ pools.load_route(call.provider, call.model) }) do
  token_buckets.correct(pool, call, refunds)
  pools.save(pool)
end
call.need.input_tokens, call.need.tokens = args.counted, call.need.tokens - excess
redis.call('HSET', open_calls, args.call, cjson.encode(call))
return true
