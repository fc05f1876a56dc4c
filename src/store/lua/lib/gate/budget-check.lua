-- Decides whether a call fits its budgets. A `request` is one of the requests that gate/admit.lua takes.
--- @include gate/accounts
--- @include gate/budgets
local budget_check = {}

-- A call that is held up asks again well within this time.
local PRIORITY_TTL_MS = 1500

-- Returns the most that a call can cost with this output cap, by unit. Prices are per token.
function budget_check.worst_case(request, cap)
  local price = request.price or { input = 0, output = 0 }
  return { tokens = request.max_input + cap, nano_usd = math.ceil(request.max_input * price.input + cap * price.output) }
end

-- Returns the highest output cap that a call may take from a limit or budget that allows `tokens` more of output.
-- Headroom may use an eighth of that. With more, few calls could run at once, and one lost call could use up a small budget.
function budget_check.cap_with_headroom(request, tokens)
  return math.max(request.usual_cap or request.cap, math.floor(tokens / 8))
end

-- Returns whether the holds of other calls leave too little for this one. The most urgent call that is held up is
-- recorded under the account's `turn` key, and a less urgent call may go only if there is enough for both.
local function is_held_up(budget, account, request, hold)
  local first_key = account.key .. ':turn:' .. budget.unit
  local first = json.decode_or(redis.call('GET', first_key))
  local is_behind = first and first.lapses_at >= now and first.job ~= request.job and first.rank < request.rank
  local taken = budget.held + (is_behind and first.hold or 0)
  if taken == 0 or hold <= budget.limit - budget.spent - taken then
    if first and first.job == request.job then redis.call('DEL', first_key) end
    return false
  end
  if not is_behind then
    first = { job = request.job, rank = request.rank, hold = hold, lapses_at = now + PRIORITY_TTL_MS }
    redis.call('SET', first_key, cjson.encode(first), 'EX', 60)
  end
  return true
end

-- Returns the highest output cap, up to `cap`, that every budget can pay for. Otherwise returns nil and the denial.
function budget_check.affordable_cap(request, call, cap)
  local call_budgets, account_of = {}, {}
  for _, account in ipairs(accounts.of_call(call)) do
    for _, budget in ipairs(budgets.of(account)) do
      call_budgets[#call_budgets + 1], account_of[budget] = budget, account
    end
  end

  if #call_budgets == 0 then return cap end
  for _, budget in ipairs(call_budgets) do
    local left, least = budget.limit - budget.spent, budget_check.worst_case(request, request.min_cap)[budget.unit]
    if budget.unit == 'nano_usd' and not request.price then return nil, { kind = 'unpriced', budget = budget } end
    if least > left then return nil, budgets.deny(call, account_of[budget], budget, least) end
    local per_token = budget.unit == 'tokens' and 1 or request.price.output
    if per_token > 0 then
      local affordable = request.min_cap + math.floor((left - least) / per_token)
      cap = math.min(cap, affordable, budget_check.cap_with_headroom(request, affordable))
    end
  end

  local hold = budget_check.worst_case(request, cap)
  for _, budget in ipairs(call_budgets) do
    if is_held_up(budget, account_of[budget], request, hold[budget.unit]) then return nil, { kind = 'held' } end
  end
  call.budgeted = true
  return cap
end
