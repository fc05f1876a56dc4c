--- @include sums

-- What an account has spent and what it holds, by unit. What a lost call may have cost counts as spent.
local function spending_of(account_key)
  post_sums(account_key)
  local own = read(account_key, 'nano_usd', 'input_tokens', 'cache_write_tokens', 'output_tokens',
    'unconfirmed_nano_usd', 'unconfirmed_tokens', 'held_nano_usd', 'held_tokens')
  setmetatable(own, { __index = function() return 0 end })
  local spent = {
    nano_usd = own.nano_usd + own.unconfirmed_nano_usd,
    tokens = own.input_tokens + own.cache_write_tokens + own.output_tokens + own.unconfirmed_tokens,
  }
  return spent, { nano_usd = own.held_nano_usd + 0, tokens = own.held_tokens + 0 }
end

local NO_BUDGETS = {}

-- An account's budgets: { unit, limit, spent, held }.
local function budgets_of(account)
  local own = account.budgets
  if not own.budget_nano_usd and not own.budget_tokens then return NO_BUDGETS end

  local budgets, spent, held = {}, spending_of(account.key)
  for _, unit in ipairs({ 'nano_usd', 'tokens' }) do
    local limit = tonumber(own['budget_' .. unit])
    budgets[#budgets + 1] = limit and { account = account.name, unit = unit, limit = limit, spent = spent[unit], held = held[unit] }
  end
  return budgets
end
