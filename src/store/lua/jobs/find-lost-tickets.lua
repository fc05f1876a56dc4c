--[[
  Checks one page of the queued, the running or the dead jobs against BullMQ.

  args     state, after (a position), limit, ticket_prefix
  returns  { lost: { id, fence }, or whole tickets for jobs that are not running; last: the position to go on from, unless at the end }
]]
--- @include job

local index = args.state == 'dead' and key('letters', 'all', 'all') or key('index', 'all', args.state)
local page = redis.call('ZRANGE', index, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit, 'WITHSCORES')
local last = #page == 2 * args.limit and tonumber(page[#page]) or nil
-- The jobs that run a final_verify are few, and are in no index that users see.
for _, value in ipairs(args.after == 0 and args.state ~= 'dead' and redis.call('ZRANGE', key('index', 'system', args.state), 0, -1, 'WITHSCORES') or {}) do
  page[#page + 1] = value
end

local lost = {}
for i = 1, #page, 2 do
  local id = page[i]
  local job = read(key('job', id), 'fence', 'rooms', 'held')
  if not job.rooms and not job.held and redis.call('EXISTS', args.ticket_prefix .. id .. '-' .. job.fence) == 0 then
    lost[#lost + 1] = ticket_for(load_job(id)) or { id = id, fence = tonumber(job.fence) }
  end
end
return { lost = lost, last = last }
