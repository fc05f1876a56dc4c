-- What every script starts with. ARGV[1] is its named arguments as JSON. Any further ARGV are large or binary values.
--- @include clock

local args = cjson.decode(ARGV[1])

local function key(...)
  return 'sluice:' .. table.concat({ ... }, ':')
end

-- The named fields of a hash. A missing one is nil.
local function read(hash, ...)
  local names, fields = { ... }, {}
  for i, value in ipairs(redis.call('HMGET', hash, ...)) do
    fields[names[i]] = value or nil
  end
  return fields
end

local function read_all(hash)
  local flat, fields = redis.call('HGETALL', hash), {}
  for i = 1, #flat, 2 do
    fields[flat[i]] = flat[i + 1]
  end
  return fields
end

-- Sets the fields of a hash, and removes those given as false.
local function write(hash, fields)
  local set, unset = {}, {}
  for name, value in pairs(fields) do
    if value then
      set[#set + 1], set[#set + 2] = name, value
    else
      unset[#unset + 1] = name
    end
  end
  if #unset > 0 then redis.call('HDEL', hash, unpack(unset)) end
  if #set > 0 then redis.call('HSET', hash, unpack(set)) end
end

local function decode(json, default)
  return json and cjson.decode(json) or default
end
