-- A call is charged to the accounts of its job, its batch and its day, or of its client key and its day.
-- An account is { name, key, limits, is_deleted }.
--- @include clients/client-keys
--- @include core/hash
--- @include core/increments
--- @include gate/pools
local accounts = {}

local DAY_TTL_MS = 3 * 24 * 3600 * 1000

local DAILY_LIMITS = {
  budget_nano_usd = pools.limits.daily_budget_usd and math.floor(pools.limits.daily_budget_usd * 1e9 + 0.5),
  budget_tokens = pools.limits.daily_budget_tokens,
}

-- Returns the account of a 'job' or a 'batch'. A caller that has just read its fields may pass them as `fields`.
-- The job or batch may have expired since the call began, and charging it would then leave a partial record.
accounts.load = script.memoize(function(id, kind, fields)
  local key = kind == 'job' and keys.job(id) or keys.batch(id)
  fields = fields or hash.read(key, 'state', 'budget_nano_usd', 'budget_tokens')
  return { name = kind, key = key, limits = fields, is_deleted = not fields.state }
end)

local day_account = script.memoize(function(day)
  local account = { name = 'day', key = keys.of('day', day), limits = DAILY_LIMITS }
  -- Opening the buffer first puts its write, which may create the key, before the PEXPIRE.
  increments.buffer(account.key)
  script.defer(account, function() script.on_commit('PEXPIRE', account.key, DAY_TTL_MS) end)
  return account
end)

accounts.of_call = script.memoize(function(call)
  if call.client then return { client_keys.account(call.client.id), day_account(call.day) } end
  local own, day = accounts.load(call.job, 'job'), day_account(call.day)
  local found = call.batch and { own, accounts.load(call.batch, 'batch'), day } or { own, day }
  if call.root then
    -- A job and all its descendants share that job's budget.
    local root = accounts.load(call.root, 'job')
    found[1] = { name = 'job', key = own.key, limits = {}, is_deleted = own.is_deleted }
    table.insert(found, 2, { name = 'job', key = keys.job(call.root, keys.TREE_USAGE), limits = root.limits, is_deleted = root.is_deleted })
  end
  return found
end)

-- Adds `amounts`, by field, to an account.
function accounts.charge(account, amounts)
  if account.is_deleted then return end
  local buffer = increments.buffer(account.key)
  for field, amount in pairs(amounts) do
    buffer[field] = (buffer[field] or 0) + amount
  end
end

-- Holds the most that a call can cost, or releases that hold if `sign` is -1. A batch or a day is held even without a
-- budget, because it can be given one while calls are open. A job cannot.
function accounts.hold(call, sign)
  for _, account in ipairs(accounts.of_call(call)) do
    if not account.is_deleted and (call.budgeted or account.name ~= 'job') then
      local buffer = increments.buffer(account.key)
      buffer.held_nano_usd = (buffer.held_nano_usd or 0) + sign * call.hold.nano_usd
      buffer.held_tokens = (buffer.held_tokens or 0) + sign * call.hold.tokens
    end
  end
end
