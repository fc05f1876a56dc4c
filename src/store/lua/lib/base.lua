-- What every script starts with. ARGV[1] is its named arguments as JSON. Any further ARGV are large or binary values.
--- @include clock

local args = cjson.decode(ARGV[1])

local function key(kind, id, part, ...)
  if not id then return 'sluice:' .. kind end
  if not part then return 'sluice:' .. kind .. ':' .. id end
  if not ... then return 'sluice:' .. kind .. ':' .. id .. ':' .. part end
  return table.concat({ 'sluice', kind, id, part, ... }, ':')
end

-- The named fields of a hash. A missing one is nil.
local function read(hash, ...)
  local names, values, fields = { ... }, redis.call('HMGET', hash, ...), {}
  for i = 1, #names do
    if values[i] then fields[names[i]] = values[i] end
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

-- `make`, but asked only once in this script for the same first argument.
local function remembering(make)
  local made = {}
  return function(name, second, third)
    if not made[name] then made[name] = make(name, second, third) end
    return made[name]
  end
end

local deferred, is_deferred = {}, {}

-- Puts a step off until the script ends. However often one name is given, its step runs once.
local function defer(name, step)
  if is_deferred[name] then return end
  deferred[#deferred + 1], is_deferred[name] = step, true
end

-- Every script's result passes through here.
local function answer(result)
  for _, step in ipairs(deferred) do
    step()
  end
  return cjson.encode(result)
end
