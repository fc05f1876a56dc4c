--[[
  Uploads one chunk of the jobs of a submission that is not accepted yet. The list expires if its sender dies.

  args       id, ttl
  ARGV[2..]  each job's initial fields
  returns    the length of the list
]]
--- @include core/keys

local length = redis.call('RPUSH', keys.submission(args.id), unpack(ARGV, 2))
redis.call('PEXPIRE', keys.submission(args.id), args.ttl)
return length
