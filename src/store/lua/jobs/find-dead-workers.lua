--[[
  returns  the workers whose lease has run out
]]
return redis.call('ZRANGE', key('workers'), '-inf', now, 'BYSCORE')
