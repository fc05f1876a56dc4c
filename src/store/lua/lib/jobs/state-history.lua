-- A job's state history is what its batch's timeline shows. It is a string with one " NAME:AT[:WAKE_AT]" for each
-- state or wait that the job has entered.
local state_history = {}

-- This holds about 200 changes. Each change rewrites the string, so a longer one would slow a job that waits often.
local MAX_BYTES = 4096

local function change(name, at, wake_at)
  return ' ' .. name .. ':' .. string.format('%d', at) .. (wake_at and ':' .. wake_at or '')
end

-- Returns `history` with the pauses that interrupted its last wait, as scheduling/pauses.lua gives them.
function state_history.with_pauses(history, job_pauses)
  for _, pause in ipairs(job_pauses) do
    history = history .. change('paused', pause.from) .. (pause.to and change('slot', pause.to) or '')
  end
  return history
end

-- Returns `history` with one more change, or nil for a job that keeps no history.
-- When the history is full, its older half is replaced by a single 'unknown' change.
function state_history.append(history, name, wake_at)
  if not history then return nil end
  if #history > MAX_BYTES then
    history = ' unknown:' .. history:match(':(%d+)') .. history:sub((history:find(' ', #history - MAX_BYTES / 2, true)))
  end
  return history .. change(name, now, wake_at)
end
