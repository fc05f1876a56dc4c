-- Buffers additions to hash fields, so that a script writes each hash once.
--- @include core/script
local increments = {}

local buffered = {}
local NONE = {}

-- Every write reuses these argument lists, because growing a new list is a large part of a write's cost.
local fields, totals = {}, {}

-- Passes the HSET command for one hash's new totals to `run`, unless nothing changes.
local function write(key, amounts, run)
  local count = 0
  for field, amount in pairs(amounts) do
    if amount ~= 0 then fields[count + 1], count = field, count + 1 end
  end
  if count == 0 then return end
  local before = redis.call('HMGET', key, unpack(fields, 1, count))
  for i = 1, count do
    totals[2 * i - 1], totals[2 * i] = fields[i], string.format('%d', (before[i] or 0) + amounts[fields[i]])
  end
  run('HSET', key, unpack(totals, 1, 2 * count))
end

local function write_all_on_commit()
  for key, amounts in pairs(buffered) do
    write(key, amounts, script.on_commit)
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
  local names, values, amounts, sums = { ... }, redis.call('HMGET', key, ...), buffered[key] or NONE, {}
  for i = 1, #names do
    sums[names[i]] = (values[i] or 0) + (amounts[names[i]] or 0)
  end
  return sums
end

-- Writes one hash's additions now, for code that reads the hash directly. A deferred step must use `read` instead.
function increments.flush(key)
  if buffered[key] then write(key, buffered[key], redis.call) end
  buffered[key] = nil
end
