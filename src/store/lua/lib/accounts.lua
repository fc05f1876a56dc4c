-- A call is paid from three accounts: its job's, its batch's and its day's. Money is in billionths of a dollar.
--- @include budgets
--- @include pools

local DAY_KEPT_MS = 3 * 24 * 3600 * 1000

local DAILY = {
  budget_nano_usd = limits.daily_budget_usd and math.floor(limits.daily_budget_usd * 1e9 + 0.5),
  budget_tokens = limits.daily_budget_tokens,
}

local function accounts_of(call)
  local accounts = { { name = 'job', key = key('job', call.job) }, { name = 'day', key = key('day', call.day), budgets = DAILY } }
  if call.batch then table.insert(accounts, 2, { name = 'batch', key = key('batch', call.batch) }) end
  if call.root then
    -- A job and all its descendants spend that job's budget together.
    accounts[1].budgets = {}
    table.insert(accounts, 2, { name = 'job', key = key('job', call.root, 'family'), budgets_key = key('job', call.root) })
  end
  return accounts
end

local known_accounts = {}

-- A job or a batch may have expired since its call began, and must not come back as a stub.
local function is_open(account_key)
  if known_accounts[account_key] == nil then known_accounts[account_key] = redis.call('EXISTS', account_key) == 1 end
  return known_accounts[account_key]
end

local function book(call, amounts)
  for _, account in ipairs(accounts_of(call)) do
    if account.name == 'day' or is_open(account.key) then
      local fields = sums_of(account.key)
      for field, amount in pairs(amounts) do
        fields[field] = (fields[field] or 0) + amount
      end
    end
  end
  local day = key('day', call.day)
  defer(day, function() redis.call('PEXPIRE', day, DAY_KEPT_MS) end)
end
