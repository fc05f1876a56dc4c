--[[
  Closes the calls that a dead worker left open, at the most that they may have cost, and forgets the worker.

  args     worker, unless_alive
  returns  the jobs that it still owns, which must be rescued first; or false if it is spared
]]
--- @include close-call

if args.unless_alive and tonumber(redis.call('ZSCORE', key('workers'), args.worker) or 0) > now then return false end

local jobs = redis.call('SMEMBERS', key('worker', args.worker, 'jobs'))
if #jobs > 0 then return jobs end

local calls = key('worker', args.worker, 'calls')
for _, json in ipairs(redis.call('HVALS', calls)) do
  local call = cjson.decode(json)
  local provider, model = load_pools(call.provider, call.model)
  close_call(call, { provider, model }, { outcome = 'lost', open_ended = true })
  save_pools(provider, model)
end
redis.call('DEL', calls)
redis.call('ZREM', key('workers'), args.worker)
return {}
