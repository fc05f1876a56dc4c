--[[
  Every script that moves a job ends here. One change can lead to a hundred thousand more, such as when a stage
  opens, and Redis serves no one else while a script runs. So what does not fit is left on a list for the next.
]]
--- @include advance
--- @include batch
--- @include gauges

local STEPS = 250

local function follow_up()
  local done = 0
  while done < #agenda and done < STEPS do
    done = done + 1
    advance(agenda[done])
  end
  for from = done + 1, #agenda, 1000 do
    redis.call('RPUSH', key('agenda'), unpack(agenda, from, math.min(#agenda, from + 999)))
  end
  return redis.call('EXISTS', key('agenda')) == 1
end

-- Returns `result` with { issued, voided: tickets; more: whether jobs/go-on.lua has work }.
local function conclude(result)
  result.more = follow_up()
  for id in pairs(touched_batches) do
    local batch = load_batch(id)
    if batch then
      if not result.more then
        settle_batch(batch)
      else
        redis.call('SADD', key('batches', 'unsettled'), id)
        if count_able(id) > 0 then set_state(batch, 'running') end
      end
      gauge_batch(id)
      hand_out_tickets(batch)
    end
  end

  local seen = {}
  result.issued, result.voided = {}, voided
  for _, id in ipairs(ticketed) do
    if not seen[id] then result.issued[#result.issued + 1] = ticket_for(load_job(id)) end
    seen[id] = true
  end
  return result
end
