-- Holds a job back while its batch's budget, the day's budget or its provider's quota is needed to finish other jobs.
--- @include gate/accounts
--- @include gate/allocations
--- @include gate/budget-check
--- @include gate/quotas
local funding = {}

-- The first of a fund's waiting jobs asks again this often, which also notices that the funded jobs have ended.
local POLL_MS = 500
-- A job that has started is woken when it is funded, so its own timer is only a fallback.
local OWN_QUEUE_MS = 60000

-- Returns the funds that a call draws on (see gate/allocations.lua).
local function funds_of(call, provider)
  local funds = {}
  for _, account in ipairs(accounts.of_call(call)) do
    local found = account.name ~= 'job' and budgets.of(account)
    if found and found[1] then
      local left = {}
      for _, budget in ipairs(found) do
        left[budget.unit] = budget.limit - budget.spent
      end
      funds[#funds + 1] = { name = account.name, id = account.name == 'day' and 'day:budget' or call.batch, key = account.key, left = left }
    end
  end
  local tokens = provider and quotas.tokens_left(provider.state)
  if tokens then
    funds[#funds + 1] = { name = 'quota', id = 'quota:' .. provider.name, key = keys.of('quota', provider.name), left = { tokens = tokens } }
  end
  return funds
end

-- Until a job of its batch has ended, a job is guessed to cost the worst case of one call, which is several usual calls.
-- So a budget that can hold a call for every job delays the start of none. A quota takes no holds, so it has no `least`.
local function note_request(fund, allocation, request)
  allocation.guess = budget_check.worst_case(request, request.usual_cap or request.cap)
  allocation.least = fund.name ~= 'quota' and budget_check.worst_case(request, request.min_cap) or nil
end

-- Returns whether a budget cannot pay for one more call.
local function is_spent(fund, allocation)
  for unit, left in pairs(fund.left) do
    if allocation.least and left < allocation.least[unit] then return true end
  end
  return false
end

local function deferral(fund, job_id)
  local queues = { { name = allocations.queue_name(fund), as_of = now, ms = POLL_MS } }
  if job_id then queues[2] = { name = allocations.queue_name(fund, job_id), as_of = now, ms = OWN_QUEUE_MS } end
  return { kind = 'deferred', fund = fund.name, queues = queues }
end

-- Returns the deferral of a job that has an entry, or nil if it is funded.
local function check_started(fund, allocation, job_id, entry)
  if allocations.is_outdated(fund, allocation, not entry.is_funded) then
    allocations.renew(fund, allocation)
    entry = allocations.entry_of(fund, job_id)
  end
  if not entry.is_funded then return deferral(fund, job_id) end
end

-- Returns the deferral of a job that has no entry, or nil if it may start.
local function check_new(fund, allocation, job)
  if allocations.is_outdated(fund, allocation, allocation.at and not allocations.has_room(allocation, job)) then
    allocations.renew(fund, allocation)
  end
  if allocations.has_room(allocation, job) then return nil end
  if job.spent.tokens == 0 and job.priority <= allocation.lowest_priority then return deferral(fund) end

  -- A job that is more urgent, or that continues earlier work, may take the place of a funded one.
  allocations.add(fund, allocation, job)
  allocations.renew(fund, allocation)
  return check_started(fund, allocation, job.id, allocations.entry_of(fund, job.id))
end

--[[
  Returns a 'deferred' result if the call's job must wait for others to finish, or else nil.

  call      { job, root, batch, day }
  provider  the provider's pool, or nil if its quota does not matter to the job
  request   as admit.lua takes it. Without one, the job is taken to be like the latest that made a call
]]
function funding.check(call, provider, request)
  -- A subagent's work is part of its root's.
  if call.root and call.root ~= call.job then return nil end
  local funds = funds_of(call, provider)
  if #funds == 0 then return nil end

  local has_spent_fund = false
  for _, fund in ipairs(funds) do
    local allocation = allocations.of(fund)
    if request then note_request(fund, allocation, request) end
    if not allocation.guess then return nil end
    if is_spent(fund, allocation) then
      has_spent_fund = true
      allocations.save(allocation)
    end
  end
  -- Nothing is left to wait for, and the budget check will refuse the call.
  if has_spent_fund then
    for _, fund in ipairs(funds) do
      allocations.remove(fund, call.job)
    end
    return nil
  end

  local job
  for _, fund in ipairs(funds) do
    local allocation, entry = allocations.of(fund), allocations.entry_of(fund, call.job)
    if not entry then job = job or allocations.load_job(call.job, allocation.guess) end
    local denial
    if entry then denial = check_started(fund, allocation, call.job, entry) else denial = check_new(fund, allocation, job) end
    if denial then return denial end
  end
  for _, fund in ipairs(job and funds or {}) do
    if not allocations.entry_of(fund, call.job) then allocations.add(fund, allocations.of(fund), job) end
  end
end
