--[[
  Closes the calls that a dead worker left open, at the most that they may have cost, and forgets the worker.

  args     worker
  returns  the jobs that it still owns, which must be rescued first
]]
--- @include close-call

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
