-- Additions to the fields of hashes are gathered here and written once, when the script ends.
local sums = {}

-- Writes what has been gathered for a hash. Call it before reading a field that may have been added to.
local function post_sums(hash)
  for field, amount in pairs(sums[hash] or {}) do
    if amount ~= 0 then redis.call('HINCRBY', hash, field, amount) end
  end
  sums[hash] = nil
end

local function post_all_sums()
  for hash in pairs(sums) do
    post_sums(hash)
  end
end

local function sums_of(hash)
  if not sums[hash] then
    sums[hash] = {}
    defer('sums', post_all_sums)
  end
  return sums[hash]
end

local function add(hash, field, amount)
  local fields = sums_of(hash)
  fields[field] = (fields[field] or 0) + amount
end
