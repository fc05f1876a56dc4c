-- Reads what an account has spent against its budgets. Money is in billionths of a dollar.
--- @include core/events
--- @include core/increments
local budgets = {}

budgets.UNITS = { 'nano_usd', 'tokens' }

local NO_BUDGETS = {}
local REPEAT_EVENT_AFTER_SECONDS = 24 * 3600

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

-- Returns the denial of a call that `needs` more than a budget has left. The first denial for each limit is an event,
-- unless the budget is that of one job in a batch, or of a client key, whose holder gets the error.
function budgets.deny(call, account, budget, needs)
  local marker = account.key .. ':exhausted:' .. budget.unit .. ':' .. string.format('%.0f', budget.limit)
  local is_job = account.name == 'job'
  if not (is_job and call.batch or account.name == 'key') and redis.call('EXISTS', marker) == 0 then
    redis.call('SET', marker, 1, 'EX', REPEAT_EVENT_AFTER_SECONDS)
    local scale = budget.unit == 'tokens' and 1 or 1e9
    events.emit('budget.exhausted', is_job and (call.root or call.job), account.name == 'batch' and call.batch, cjson.encode({
      account = account.name, unit = budget.unit == 'tokens' and 'tokens' or 'usd',
      limit = budget.limit / scale, spent = budget.spent / scale,
    }))
  end
  return { kind = 'over_budget', budget = budget, needs = needs, as_of = now, day = call.day }
end
