--[[
  Creates the records of the next chunk of an accepted batch's jobs, or applies the next chunk of its update. Any process
  may run the next chunk.

  args     id, limit
  returns  { again: whether to run this again at once; cancelled: whether cancel-batch-jobs.lua must run next }
           and the queue changes
]]
--- @include jobs/follow-up
--- @include jobs/new-jobs
--- @include scheduling/batch-updates

if batch_updates.apply_page(args.id, args.limit) then return follow_up.flush({ again = true }) end

local chunk = redis.call('LPOP', keys.submission(args.id), args.limit) or {}
for _, fields in ipairs(chunk) do
  new_jobs.create(cjson.decode(fields))
end
if #chunk > 0 then return follow_up.flush({ again = true }) end

local is_cancelled = redis.call('HEXISTS', keys.batch(args.id), 'cancelled') == 1
if not is_cancelled then redis.call('SREM', keys.BATCHES_IN_PROGRESS, args.id) end
return follow_up.flush({ again = false, cancelled = is_cancelled })
