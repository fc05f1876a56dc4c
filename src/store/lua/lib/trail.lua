-- A job's trail is what its batch's timeline draws: a mark " NAME:AT[:WAKE_AT]" for each state or wait that it took up.
-- This holds about 200 marks. It is rewritten with each, so a longer one would slow a job that waits again and again.
local MAX_TRAIL_BYTES = 4096

-- The trail with one more mark, or nil for a job that is in no timeline. When it is full, its older half becomes one mark.
local function trail_with(trail, name, wake_at)
  if not trail then return nil end
  if #trail > MAX_TRAIL_BYTES then
    trail = ' unknown:' .. trail:match(':(%d+)') .. trail:sub((trail:find(' ', MAX_TRAIL_BYTES / 2, true)))
  end
  return trail .. ' ' .. name .. ':' .. now .. (wake_at and ':' .. wake_at or '')
end
