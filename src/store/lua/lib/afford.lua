--- @include accounts

-- The most that a call can cost with this output cap, in each unit. Prices are per token.
local function worst_case(waiter, cap)
  local price = waiter.price or { input = 0, output = 0 }
  return { tokens = waiter.most_input + cap, nano_usd = math.ceil(waiter.most_input * price.input + cap * price.output) }
end

-- The highest output cap that every budget can pay for, or else nil and a verdict.
local function affordable_cap(waiter, call)
  local budgets, cap = {}, waiter.cap
  for _, account in ipairs(accounts_of(call)) do
    for _, budget in ipairs(budgets_of(account)) do
      budgets[#budgets + 1] = budget
    end
  end

  for _, budget in ipairs(budgets) do
    local left, least = budget.limit - budget.spent, worst_case(waiter, waiter.least_cap)[budget.unit]
    if budget.unit == 'nano_usd' and not waiter.price then return nil, { kind = 'unpriced', budget = budget } end
    if least > left then return nil, { kind = 'over_budget', budget = budget, needs = least, as_of = now } end
    local per_token = budget.unit == 'tokens' and 1 or waiter.price.output
    if per_token > 0 then cap = math.min(cap, waiter.least_cap + math.floor((left - least) / per_token)) end
  end

  local hold = worst_case(waiter, cap)
  for _, budget in ipairs(budgets) do
    if budget.held > 0 and hold[budget.unit] > budget.limit - budget.spent - budget.held then return nil, { kind = 'held' } end
  end
  return cap
end
