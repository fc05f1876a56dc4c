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

-- A long prompt or a long `depends_on` makes a job count as several, so that the script stays short.
local BYTES_PER_JOB, DEPENDENCIES_PER_JOB = 16 * 1024, 8

local work = 0
while work < args.limit do
  local text = redis.call('LPOP', keys.submission(args.id))
  if not text then break end
  local fields = cjson.decode(text)
  work = work + math.max(1, #text / BYTES_PER_JOB, #(fields.depends_on or {}) / DEPENDENCIES_PER_JOB)
  new_jobs.create(fields)
end
if work > 0 then return follow_up.flush({ again = true }) end

local is_cancelled = redis.call('HEXISTS', keys.batch(args.id), 'cancelled') == 1
if not is_cancelled then redis.call('SREM', keys.BATCHES_IN_PROGRESS, args.id) end
return follow_up.flush({ again = false, cancelled = is_cancelled })
