-- Additions to the fields of hashes are gathered here and written once, when the script ends.
local sums = {}

-- Writes what has been gathered for a hash. Call it before reading a field that may have been added to.
local function post_sums(hash)
  local amounts, fields, totals = sums[hash], {}, {}
  if not amounts then return end
  sums[hash] = nil
  for field, amount in pairs(amounts) do
    if amount ~= 0 then fields[#fields + 1] = field end
  end
  if #fields == 0 then return end
  for i, before in ipairs(redis.call('HMGET', hash, unpack(fields))) do
    totals[2 * i - 1], totals[2 * i] = fields[i], string.format('%d', (before or 0) + amounts[fields[i]])
  end
  redis.call('HSET', hash, unpack(totals))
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
  local fields = sums[hash] or sums_of(hash)
  fields[field] = (fields[field] or 0) + amount
end
