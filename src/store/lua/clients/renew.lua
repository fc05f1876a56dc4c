--[[
  Starts a client key's lifetime again, even if it has expired.

  args     id
  returns  false if there is no such key
]]
--- @include clients/expiry

return expiry.renew(args.id)
