-- A call is paid from three accounts: its job's, its batch's and its day's. Money is in billionths of a dollar.
--- @include budgets
--- @include pools

local DAY_KEPT_MS = 3 * 24 * 3600 * 1000

local DAILY = {
  budget_nano_usd = limits.daily_budget_usd and math.floor(limits.daily_budget_usd * 1e9 + 0.5),
  budget_tokens = limits.daily_budget_tokens,
}

-- A job or a batch may have expired since its call began, and must not come back as a stub. Whoever has just read the
-- fields may give them as `own`.
local account_of = remembering(function(id, kind, own)
  own = own or read(key(kind, id), 'state', 'budget_nano_usd', 'budget_tokens')
  return { name = kind, key = key(kind, id), budgets = own, is_gone = not own.state }
end)

local day_account = remembering(function(day)
  local account = { name = 'day', key = key('day', day), budgets = DAILY }
  sums_of(account.key)
  defer(account, function() redis.call('PEXPIRE', account.key, DAY_KEPT_MS) end)
  return account
end)

local accounts_of = remembering(function(call)
  local accounts = { account_of(call.job, 'job') }
  if call.root then
    -- A job and all its descendants spend that job's budget together.
    local own, root = accounts[1], account_of(call.root, 'job')
    accounts[1] = { name = 'job', key = own.key, budgets = {}, is_gone = own.is_gone }
    accounts[2] = { name = 'job', key = key('job', call.root, 'family'), budgets = root.budgets, is_gone = root.is_gone }
  end
  if call.batch then accounts[#accounts + 1] = account_of(call.batch, 'batch') end
  accounts[#accounts + 1] = day_account(call.day)
  return accounts
end)

local function book(account, amounts)
  if account.is_gone then return end
  local fields = sums_of(account.key)
  for field, amount in pairs(amounts) do
    fields[field] = (fields[field] or 0) + amount
  end
end

-- Holds the most that a call can cost, or with a `sign` of -1 gives that back. A batch or a day may be given a budget
-- while calls are open, and a job may not.
local function hold_worst_case(call, sign)
  for _, account in ipairs(accounts_of(call)) do
    if not account.is_gone and (call.budgeted or account.name ~= 'job') then
      add(account.key, 'held_nano_usd', sign * call.hold.nano_usd)
      add(account.key, 'held_tokens', sign * call.hold.tokens)
    end
  end
end
