--[[
  Adds jobs to the intake list of a batch that is not accepted yet. The list expires if its sender dies.

  args       id, ttl
  ARGV[2..]  each job's first fields
  returns    the length of the list
]]
local length = redis.call('RPUSH', key('intake', args.id), unpack(ARGV, 2))
redis.call('PEXPIRE', key('intake', args.id), args.ttl)
return length
