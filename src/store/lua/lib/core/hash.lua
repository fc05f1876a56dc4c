-- Reads and writes Redis hashes as Lua tables.
local hash = {}

local SAME_NAMES = {}
-- Every write reuses these argument lists, because growing a new list is a large part of a write's cost.
local set, unset = {}, {}

-- Returns the named fields. A missing field is nil.
function hash.read(key, ...)
  local names, values, fields = { ... }, redis.call('HMGET', key, ...), {}
  for i = 1, #names do
    if values[i] then fields[names[i]] = values[i] end
  end
  return fields
end

function hash.read_all(key)
  local flat, fields = redis.call('HGETALL', key), {}
  for i = 1, #flat, 2 do
    fields[flat[i]] = flat[i + 1]
  end
  return fields
end

-- Sets the given fields, and removes those whose value is false. `stored_names` optionally renames fields.
function hash.write(key, fields, stored_names)
  stored_names = stored_names or SAME_NAMES
  local set_length, unset_length = 0, 0
  for name, value in pairs(fields) do
    if value then
      set[set_length + 1], set[set_length + 2], set_length = stored_names[name] or name, value, set_length + 2
    else
      unset[unset_length + 1], unset_length = stored_names[name] or name, unset_length + 1
    end
  end
  if unset_length > 0 then redis.call('HDEL', key, unpack(unset, 1, unset_length)) end
  if set_length > 0 then redis.call('HSET', key, unpack(set, 1, set_length)) end
end

-- Changes a count, and removes its field when the count reaches zero.
function hash.add_count(key, field, change)
  if redis.call('HINCRBY', key, field, change) == 0 then redis.call('HDEL', key, field) end
end
