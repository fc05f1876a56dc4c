--[[
  Closes the calls that a dead worker left open, charging the most that they may have cost, and deletes the worker.

  args     worker, unless_alive (do nothing if its lease is valid)
  returns  the jobs that it still owns, which must be rescued first; or false if it is alive
]]
--- @include gate/billing

if args.unless_alive and tonumber(redis.call('ZSCORE', keys.WORKERS, args.worker) or 0) > now then return false end

local job_ids = redis.call('SMEMBERS', keys.worker(args.worker, 'jobs'))
if #job_ids > 0 then return job_ids end

local open_calls = keys.worker(args.worker, 'calls')
for _, text in ipairs(redis.call('HVALS', open_calls)) do
  local call = cjson.decode(text)
  billing.close_call(call, { pools.load_route(call.provider, call.model) }, { outcome = 'lost', is_incomplete = true })
end
redis.call('DEL', open_calls)
redis.call('ZREM', keys.WORKERS, args.worker)
return {}
