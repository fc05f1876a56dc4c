--[[
  Does some of the follow-up work that earlier scripts had no time for. See lib/jobs/follow-up.lua.

  returns  the queue changes
]]
--- @include jobs/follow-up

for _, item in ipairs(redis.call('LPOP', keys.RECONCILE_QUEUE, follow_up.MAX_STEPS) or {}) do
  changes.mark_dirty(item)
end
for _, id in ipairs(redis.call('SPOP', keys.BATCHES_TO_UPDATE, 1000)) do
  changes.dirty_batches[id] = true
end
return follow_up.flush({})
