--- @include sums

-- About 30 MB. A subscriber that falls further behind is told so.
local MAX_EVENTS = '200000'
local EVENTS, COUNTERS, HISTOGRAMS = key('events'), key('counters'), key('histograms')

-- `data` is JSON text.
local function emit(type, job_id, batch_id, data)
  redis.call('XADD', EVENTS, 'MAXLEN', '~', MAX_EVENTS, '*',
    'type', type, 'job_id', job_id or '', 'batch_id', batch_id or '', 'data', data or '{}')
end

-- A metric's name and then its labels' values, as one field.
local function series_of(name, first, second, third)
  if third then return name .. '\t' .. first .. '\t' .. second .. '\t' .. third end
  if second then return name .. '\t' .. first .. '\t' .. second end
  return first and name .. '\t' .. first or name
end

-- Adds to a fleet-wide counter, whose name and labels follow.
local function count(amount, name, first, second, third)
  if amount ~= 0 then add(COUNTERS, series_of(name, first, second, third), amount) end
end

-- Adds a time to a histogram, whose name and label follow. Buckets go up in steps of 1, 2.5, 5 from 10 ms to 7 hours.
local BOUNDS_MS = { 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000, 1000000,
  2500000, 5000000, 10000000, 25000000 }

local function observe(ms, name, label)
  local bucket = 'more'
  for _, bound in ipairs(BOUNDS_MS) do
    if ms <= bound then
      bucket = string.format('%d', bound)
      break
    end
  end
  local series = series_of(name, label)
  add(HISTOGRAMS, series_of(series, bucket), 1)
  add(HISTOGRAMS, series_of(series, 'sum'), ms)
end
