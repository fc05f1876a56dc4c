--[[
  args     owner ('all' or a batch), reasons
  returns  by reason, the number of dead letters
]]
local counts = {}
for _, reason in ipairs(args.reasons) do
  local letters = redis.call('ZCARD', key('letters', args.owner, reason))
  if letters > 0 then counts[reason] = letters end
end
return counts
