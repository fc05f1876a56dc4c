-- A job's state history is what its batch's timeline shows. It is a string with one " NAME:AT[:WAKE_AT]" for each
-- state or wait that the job has entered.
local state_history = {}

-- This holds about 200 changes. Each change rewrites the string, so a longer one would slow a job that waits often.
local MAX_BYTES = 4096

-- Returns `history` with one more change, or nil for a job that keeps no history.
-- When the history is full, its older half is replaced by a single 'unknown' change.
function state_history.append(history, name, wake_at)
  if not history then return nil end
  if #history > MAX_BYTES then
    history = ' unknown:' .. history:match(':(%d+)') .. history:sub((history:find(' ', MAX_BYTES / 2, true)))
  end
  return history .. ' ' .. name .. ':' .. string.format('%d', now) .. (wake_at and ':' .. wake_at or '')
end
