--[[
  Does some more of what earlier scripts had no time for. See lib/conclude.lua.

  returns  as lib/conclude.lua does
]]
--- @include conclude

for _, id in ipairs(redis.call('LPOP', key('agenda'), STEPS) or {}) do
  look_again(id)
end
for _, id in ipairs(redis.call('SPOP', key('batches', 'unsettled'), 1000)) do
  touched_batches[id] = true
end
return conclude({})
