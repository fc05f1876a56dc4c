--[[
  Scopes as read and write locks on one branch, the job's `domain`. A job files a claim for each part of its scope,
  and may run once no claim that collides with one of its own is ahead of it. Claims stand in the order that was
  fixed at submission, and those of a job that may run stand ahead of all, so a job that comes back from the dead
  waits for those that overtook it. A job waits only for an earlier one or for one that may run: there is no ring.

  A claim is { mode, shape }, with its pattern as JSON text. It is filed 'at' the deepest folder that it names in
  plain, and 'below' each folder above, so finding what it collides with takes a look at each of those and no more.
]]
--- @include move
--- @include overlap

-- Past this many globs that look alike, the next is taken to overlap.
local MAX_LOOKS = 200

local function claims_of(job)
  local claims = cjson.decode(redis.call('HGET', key('job', job.id), 'claims'))
  for _, claim in ipairs(claims) do
    claim.pattern, claim.folders = cjson.decode(claim.shape), { '' }
    for depth, part in ipairs(claim.pattern) do
      if #part ~= 1 then break end
      claim.folders[depth + 1] = claim.folders[depth] .. '/' .. part[1]
    end
  end
  return claims
end

local function shelf(job, mode, place, folder)
  return key('scope', job.domain, mode, place, folder)
end

-- `standing` is 'waiting', 'granted', or nil to withdraw them.
local function file_claims(job, standing)
  if not job.domain or job.claimed == standing then return end
  for _, claim in ipairs(claims_of(job)) do
    for depth, folder in ipairs(claim.folders) do
      local set, member = shelf(job, claim.mode, depth == #claim.folders and 'at' or 'below', folder), job.id .. ' ' .. claim.shape
      if standing then
        redis.call('ZADD', set, standing == 'granted' and 0 or job.order, member)
      else
        redis.call('ZREM', set, member)
      end
    end
  end
  if standing ~= 'granted' then
    for _, waiter in ipairs(redis.call('ZRANGE', key('job', job.id, 'waiters'), 0, -1)) do
      look_again(id_in(waiter))
    end
  end
  job.claimed = standing
  write(key('job', job.id), { claimed = standing or false })
end

-- The last job on one shelf that is ahead of `job` and collides with `claim`, and its place in the order.
local function last_ahead(set, job, claim)
  for _, looks in ipairs({ 1, MAX_LOOKS + 1 }) do
    local page = redis.call('ZRANGE', set, '(' .. job.order, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, looks, 'WITHSCORES')
    for i = 1, #page, 2 do
      local id, shape = page[i]:match('^(%S+) (.*)$')
      if i > 2 * MAX_LOOKS or may_overlap(claim.pattern, cjson.decode(shape)) then return id, tonumber(page[i + 1]) end
    end
    if #page == 0 then return nil end
  end
end

-- Of the jobs in its way, the one that will probably end last, so that a long line wakes each job about once.
local function blocker_of(job)
  local blocker, latest = nil, -1
  local function look(set, claim)
    local id, place = last_ahead(set, job, claim)
    if id and place > latest then blocker, latest = id, place end
  end
  for _, claim in ipairs(claims_of(job)) do
    for _, mode in ipairs(claim.mode == 'write' and { 'write', 'read' } or { 'write' }) do
      for _, folder in ipairs(claim.folders) do
        look(shelf(job, mode, 'at', folder), claim)
      end
      look(shelf(job, mode, 'below', claim.folders[#claim.folders]), claim)
    end
  end
  return blocker
end
