--[[
  Finds the jobs that should have a BullMQ entry and have none, in one page of the queued, running or dead jobs.

  args     state, after (a position), limit, entry_prefix
  returns  { lost: the missing entries, or only { id, fence } for running jobs;
             last: the position to continue from, unless this is the end }
]]
--- @include jobs/queue-entries

local index = args.state == 'dead' and keys.dead_letters('all', 'all') or keys.index('all', args.state)
local page = redis.call('ZRANGE', index, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit, 'WITHSCORES')
local last = #page == 2 * args.limit and tonumber(page[#page]) or nil
-- The final_verify jobs have their own index. They are few, so they all go with the first page.
if args.after == 0 and args.state ~= 'dead' then
  for _, value in ipairs(redis.call('ZRANGE', keys.index(keys.FINAL_VERIFY_OWNER, args.state), 0, -1, 'WITHSCORES')) do
    page[#page + 1] = value
  end
end

local lost = {}
for i = 1, #page, 2 do
  local id = page[i]
  local job = jobs.read(id, 'fence', 'wait_queues', 'wait_set')
  if not job.wait_queues and not job.wait_set and redis.call('EXISTS', args.entry_prefix .. id .. '-' .. job.fence) == 0 then
    lost[#lost + 1] = queue_entries.of(queue_entries.load_job(id)) or { id = id, fence = tonumber(job.fence) }
  end
end
return { lost = lost, last = last }
