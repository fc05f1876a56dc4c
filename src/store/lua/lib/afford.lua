--- @include accounts

-- The most that a call can cost with this output cap, in each unit. Prices are per token.
local function worst_case(waiter, cap)
  local price = waiter.price or { input = 0, output = 0 }
  return { tokens = waiter.most_input + cap, nano_usd = math.ceil(waiter.most_input * price.input + cap * price.output) }
end

-- The highest cap that a call may take from a limit or a budget with room for `tokens` more of output. Headroom may
-- take an eighth of that: more would let few calls run at once, and one lost call use up a small budget.
local function cap_with_headroom(waiter, tokens)
  return math.max(waiter.usual_cap or waiter.cap, math.floor(tokens / 8))
end

-- A held call asks again well within this.
local TURN_KEPT_MS = 1500

-- Whether other calls' holds are in the way. The most urgent call that is held up keeps its turn: a less urgent one
-- goes only if there is room for both.
local function is_held(budget, account, waiter, hold)
  local turn_key = account.key .. ':turn:' .. budget.unit
  local turn = decode(redis.call('GET', turn_key))
  local is_behind = turn and turn.lapses_at >= now and turn.job ~= waiter.job and turn.rank < waiter.rank
  local taken = budget.held + (is_behind and turn.hold or 0)
  if taken == 0 or hold <= budget.limit - budget.spent - taken then
    if turn and turn.job == waiter.job then redis.call('DEL', turn_key) end
    return false
  end
  if not is_behind then
    turn = { job = waiter.job, rank = waiter.rank, hold = hold, lapses_at = now + TURN_KEPT_MS }
    redis.call('SET', turn_key, cjson.encode(turn), 'EX', 60)
  end
  return true
end

-- The highest output cap, up to `cap`, that every budget can pay for, or else nil and a verdict.
local function affordable_cap(waiter, call, cap)
  local budgets, accounts = {}, {}
  for _, account in ipairs(accounts_of(call)) do
    for _, budget in ipairs(budgets_of(account)) do
      budgets[#budgets + 1], accounts[budget] = budget, account
    end
  end

  if #budgets == 0 then return cap end
  for _, budget in ipairs(budgets) do
    local left, least = budget.limit - budget.spent, worst_case(waiter, waiter.least_cap)[budget.unit]
    if budget.unit == 'nano_usd' and not waiter.price then return nil, { kind = 'unpriced', budget = budget } end
    if least > left then return nil, { kind = 'over_budget', budget = budget, needs = least, as_of = now, day = call.day } end
    local per_token = budget.unit == 'tokens' and 1 or waiter.price.output
    if per_token > 0 then
      local affordable = waiter.least_cap + math.floor((left - least) / per_token)
      cap = math.min(cap, affordable, cap_with_headroom(waiter, affordable))
    end
  end

  local hold = worst_case(waiter, cap)
  for _, budget in ipairs(budgets) do
    if is_held(budget, accounts[budget], waiter, hold[budget.unit]) then return nil, { kind = 'held' } end
  end
  call.budgeted = true
  return cap
end
