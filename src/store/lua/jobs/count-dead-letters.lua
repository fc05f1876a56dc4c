--[[
  Counts dead letters.

  args     owner ('all' or a batch's id), reasons
  returns  the counts that are above zero, by reason
]]
--- @include core/keys

local counts = {}
for _, reason in ipairs(args.reasons) do
  local count = redis.call('ZCARD', keys.dead_letters(args.owner, reason))
  if count > 0 then counts[reason] = count end
end
return counts
