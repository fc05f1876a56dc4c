-- Buffers additions to hash fields, so that a script writes each hash once.
--- @include core/script
local increments = {}

local buffered = {}
local NONE = {}

-- Returns the new totals as a flat list of fields and values, or nil if nothing changes.
local function new_totals(key, amounts)
  local fields, totals = {}, {}
  for field, amount in pairs(amounts) do
    if amount ~= 0 then fields[#fields + 1] = field end
  end
  if #fields == 0 then return nil end
  for i, before in ipairs(redis.call('HMGET', key, unpack(fields))) do
    totals[2 * i - 1], totals[2 * i] = fields[i], string.format('%d', (before or 0) + amounts[fields[i]])
  end
  return totals
end

local function write_all_on_commit()
  for key, amounts in pairs(buffered) do
    local totals = new_totals(key, amounts)
    if totals then script.on_commit('HSET', key, unpack(totals)) end
  end
end

-- Returns the buffer of one hash, by field. The caller may add to it.
function increments.buffer(key)
  if not buffered[key] then
    buffered[key] = {}
    script.defer(buffered, write_all_on_commit)
  end
  return buffered[key]
end

function increments.add(key, field, amount)
  local amounts = buffered[key] or increments.buffer(key)
  amounts[field] = (amounts[field] or 0) + amount
end

-- Returns the named fields as numbers, with the buffered additions included. A missing field is zero.
function increments.read(key, ...)
  local names, values, amounts, totals = { ... }, redis.call('HMGET', key, ...), buffered[key] or NONE, {}
  for i = 1, #names do
    totals[names[i]] = (values[i] or 0) + (amounts[names[i]] or 0)
  end
  return totals
end

-- Writes one hash's additions now, for code that reads the hash directly. A deferred step must use `read` instead.
function increments.flush(key)
  local totals = buffered[key] and new_totals(key, buffered[key])
  buffered[key] = nil
  if totals then redis.call('HSET', key, unpack(totals)) end
end
