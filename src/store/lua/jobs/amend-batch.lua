--[[
  args     id, fields (false removes one)
  returns  whether the batch exists
]]
if redis.call('EXISTS', key('batch', args.id)) == 0 then return false end
write(key('batch', args.id), args.fields)
return true
