-- Whether some path could match two patterns, decided as jobs/scope/pattern.ts does.
-- A pattern is a list of parts: { name }, { head, tail } for a glob, or {} for any number of parts.

local function starts_with(text, head)
  return text:sub(1, #head) == head
end

local function ends_with(text, tail)
  return tail == '' or text:sub(-#tail) == tail
end

local function can_agree(x, y)
  if #x == 1 and #y == 1 then return x[1] == y[1] end
  if #x == 2 and #y == 2 then
    return (starts_with(x[1], y[1]) or starts_with(y[1], x[1])) and (ends_with(x[2], y[2]) or ends_with(y[2], x[2]))
  end
  if #x == 1 then x, y = y, x end
  return starts_with(y[1], x[1]) and ends_with(y[1], x[2])
end

local function may_overlap(a, b)
  local tried = {}
  local function from(i, j)
    local place = i * (#b + 2) + j
    if tried[place] then return false end
    tried[place] = true
    local x, y = a[i], b[j]
    if x and #x == 0 or y and #y == 0 then return x and from(i + 1, j) or y and from(i, j + 1) or false end
    if x and y then return can_agree(x, y) and from(i + 1, j + 1) end
    return x == y
  end
  return from(1, 1)
end
