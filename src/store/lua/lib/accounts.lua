-- A call is paid from three accounts: its job's, its batch's and its day's. Money is in billionths of a dollar.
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

-- An account's budgets: { unit, limit, spent, held }. What a lost call may have cost counts as spent.
local function budgets_of(account)
  local own = account.budgets or read(account.budgets_key or account.key, 'budget_nano_usd', 'budget_tokens')
  if not own.budget_nano_usd and not own.budget_tokens then return {} end

  local sums = read(account.key, 'nano_usd', 'input_tokens', 'cache_write_tokens', 'output_tokens',
    'unconfirmed_nano_usd', 'unconfirmed_tokens', 'held_nano_usd', 'held_tokens')
  setmetatable(sums, { __index = function() return 0 end })
  local spent = {
    nano_usd = sums.nano_usd + sums.unconfirmed_nano_usd,
    tokens = sums.input_tokens + sums.cache_write_tokens + sums.output_tokens + sums.unconfirmed_tokens,
  }
  local budgets = {}
  for _, unit in ipairs({ 'nano_usd', 'tokens' }) do
    local limit = tonumber(own['budget_' .. unit])
    budgets[#budgets + 1] = limit and { account = account.name, unit = unit, limit = limit, spent = spent[unit], held = sums['held_' .. unit] + 0 }
  end
  return budgets
end

local function book(call, amounts)
  for _, account in ipairs(accounts_of(call)) do
    if account.name == 'day' or redis.call('EXISTS', account.key) == 1 then
      for field, amount in pairs(amounts) do
        if amount ~= 0 then redis.call('HINCRBY', account.key, field, amount) end
      end
    end
  end
  redis.call('PEXPIRE', key('day', call.day), DAY_KEPT_MS)
end
