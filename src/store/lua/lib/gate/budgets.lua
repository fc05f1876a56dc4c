-- Reads what an account has spent against its budgets. Money is in billionths of a dollar.
--- @include core/increments
local budgets = {}

budgets.UNITS = { 'nano_usd', 'tokens' }

local NO_BUDGETS = {}

-- Returns what an account has spent and what its open calls hold, each by unit.
-- The most that a lost call may have cost counts as spent.
function budgets.spending(account_key)
  local total = increments.read(account_key, 'nano_usd', 'input_tokens', 'cache_write_tokens', 'output_tokens',
    'unconfirmed_nano_usd', 'unconfirmed_tokens', 'held_nano_usd', 'held_tokens')
  local spent = {
    nano_usd = total.nano_usd + total.unconfirmed_nano_usd,
    tokens = total.input_tokens + total.cache_write_tokens + total.output_tokens + total.unconfirmed_tokens,
  }
  return spent, { nano_usd = total.held_nano_usd, tokens = total.held_tokens }
end

-- Returns an account's budgets, each as { account, unit, limit, spent, held }.
function budgets.of(account)
  local limits = account.limits
  if not limits.budget_nano_usd and not limits.budget_tokens then return NO_BUDGETS end

  local found, spent, held = {}, budgets.spending(account.key)
  for _, unit in ipairs(budgets.UNITS) do
    local limit = tonumber(limits['budget_' .. unit])
    found[#found + 1] = limit and { account = account.name, unit = unit, limit = limit, spent = spent[unit], held = held[unit] }
  end
  return found
end
