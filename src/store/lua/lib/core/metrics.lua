-- Updates the fleet-wide counters and histograms. A field's name is the metric's name and label values, joined by tabs.
--- @include core/increments
--- @include core/keys
local metrics = {}

-- The buckets go up in steps of 1, 2.5 and 5, from 10 ms to 7 hours.
metrics.BOUNDS_MS = { 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000, 1000000,
  2500000, 5000000, 10000000, 25000000 }

local function series_name(name, first, second, third)
  if third then return name .. '\t' .. first .. '\t' .. second .. '\t' .. third end
  if second then return name .. '\t' .. first .. '\t' .. second end
  return first and name .. '\t' .. first or name
end

-- Adds to a counter. Up to three label values follow its name.
function metrics.count(amount, name, first, second, third)
  if amount ~= 0 then increments.add(keys.COUNTERS, series_name(name, first, second, third), amount) end
end

local bucket_name = script.memoize(function(bound) return string.format('%d', bound) end)

-- Adds a duration to a histogram.
function metrics.observe(ms, name, label)
  local bounds, i = metrics.BOUNDS_MS, 1
  while bounds[i] and ms > bounds[i] do
    i = i + 1
  end
  local series, bucket = series_name(name, label), bounds[i] and bucket_name(bounds[i]) or 'more'
  increments.add(keys.HISTOGRAMS, series .. '\t' .. bucket, 1)
  increments.add(keys.HISTOGRAMS, series .. '\tsum', ms)
end
