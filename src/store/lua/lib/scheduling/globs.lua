-- Decides whether some path could match two patterns. src/jobs/scope/pattern.ts has the same rule.
-- A pattern is a list of segments: { name }, { prefix, suffix } for a wildcard, or {} for any number of segments.
local globs = {}

local function starts_with(text, prefix)
  return text:sub(1, #prefix) == prefix
end

local function ends_with(text, suffix)
  return suffix == '' or text:sub(-#suffix) == suffix
end

local function segments_may_match(x, y)
  if #x == 1 and #y == 1 then return x[1] == y[1] end
  if #x == 2 and #y == 2 then
    return (starts_with(x[1], y[1]) or starts_with(y[1], x[1])) and (ends_with(x[2], y[2]) or ends_with(y[2], x[2]))
  end
  if #x == 1 then x, y = y, x end
  return starts_with(y[1], x[1]) and ends_with(y[1], x[2])
end

function globs.may_overlap(a, b)
  local visited = {}
  local function overlaps_from(i, j)
    local position = i * (#b + 2) + j
    if visited[position] then return false end
    visited[position] = true
    local x, y = a[i], b[j]
    if x and #x == 0 or y and #y == 0 then return x and overlaps_from(i + 1, j) or y and overlaps_from(i, j + 1) or false end
    if x and y then return segments_may_match(x, y) and overlaps_from(i + 1, j + 1) end
    return x == y
  end
  return overlaps_from(1, 1)
end
