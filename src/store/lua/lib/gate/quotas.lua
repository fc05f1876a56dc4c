--[[
  Estimates how many tokens are left of a quota that the provider reports only as a used share, as a Claude subscription
  does. The tokens that were spent while that share rose give the quota's size.

  These functions take a provider's state. Its field `quota` has, for each of the quota's windows:
  used, read_at   the highest reading since the window last reset, and when it was first seen
  seen_at         when any reading was last seen
  tokens, rise    the tokens spent, without cache reads, and how far the share rose meanwhile
  resets_at
]]
local quotas = {}

-- Shares may be rounded to this step. Adding it to a rise makes the estimate start low, and grow with each call.
local STEP = 0.01
-- A rise over a longer gap between two readings is someone else's use of the account.
local MAX_GAP_MS = 120000
local NONE = {}

local function has_reset(window)
  return window.resets_at and window.resets_at <= now
end

local function apply(window, reading, call_at)
  -- Calls end in any order, so only one that started after the highest reading can show that the share has fallen.
  if has_reset(window) or reading.used < window.used and call_at > window.read_at then
    -- What was measured counts half from now on, so that the estimate follows a change of plan.
    window.used, window.read_at, window.tokens, window.rise = reading.used, now, window.tokens / 2, window.rise / 2
  elseif reading.used > window.used then
    if call_at - window.seen_at < MAX_GAP_MS then window.rise = window.rise + reading.used - window.used end
    window.used, window.read_at = reading.used, now
  end
  window.seen_at, window.resets_at = now, reading.resets_in and now + reading.resets_in
end

-- Applies a call's `readings`, which are { used, resets_in } by window, and counts its `tokens`. Either may be nil.
function quotas.record(state, call_at, readings, tokens)
  for name, reading in pairs(readings or NONE) do
    state.quota = state.quota or {}
    state.quota[name] = state.quota[name] or { used = reading.used, read_at = now, tokens = 0, rise = 0 }
    apply(state.quota[name], reading, call_at)
  end
  for name, window in pairs(tokens and state.quota or NONE) do
    window.tokens = window.tokens + tokens.input_tokens + tokens.cache_write_tokens + tokens.output_tokens
    -- The provider no longer reports this window, so no later reading would correct a wrong one.
    if call_at - window.seen_at > MAX_GAP_MS then state.quota[name] = nil end
  end
end

-- Returns the tokens that are left in the tightest window, or nil if no window limits them.
function quotas.tokens_left(state)
  local least
  for _, window in pairs(state.quota or NONE) do
    -- Past its quota a provider either refuses calls, which parks it, or bills them as overage.
    if window.used < 1 and window.tokens > 0 and not has_reset(window) then
      least = math.min(least or math.huge, (1 - window.used) * window.tokens / (window.rise + STEP))
    end
  end
  return least
end
