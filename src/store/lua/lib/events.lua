--- @include sums

-- About 30 MB. A subscriber that falls further behind is told so.
local MAX_EVENTS = 200000

-- `data` is JSON text.
local function emit(type, job_id, batch_id, data)
  redis.call('XADD', key('events'), 'MAXLEN', '~', MAX_EVENTS, '*',
    'type', type, 'job_id', job_id or '', 'batch_id', batch_id or '', 'data', data or '{}')
end

-- Adds to a fleet-wide counter. The rest of the arguments are its name and then its labels' values.
local function count(amount, ...)
  if amount ~= 0 then add(key('counters'), table.concat({ ... }, '\t'), amount) end
end

-- Adds a time to a histogram, whose name and labels follow. Buckets go up in steps of 1, 2.5, 5 from 10 ms to 7 hours.
local BOUNDS_MS = { 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000, 1000000,
  2500000, 5000000, 10000000, 25000000 }

local function observe(ms, ...)
  local series, bucket = table.concat({ ... }, '\t'), 'more'
  for _, bound in ipairs(BOUNDS_MS) do
    if ms <= bound then
      bucket = bound
      break
    end
  end
  add(key('histograms'), series .. '\t' .. bucket, 1)
  add(key('histograms'), series .. '\tsum', ms)
end
