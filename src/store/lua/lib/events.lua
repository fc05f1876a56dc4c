-- About 30 MB. A subscriber that falls further behind is told so.
local MAX_EVENTS = 200000

-- `data` is JSON text.
local function emit(type, job_id, batch_id, data)
  redis.call('XADD', key('events'), 'MAXLEN', '~', MAX_EVENTS, '*',
    'type', type, 'job_id', job_id or '', 'batch_id', batch_id or '', 'data', data or '{}')
end

-- Adds to a fleet-wide counter. The rest of the arguments are its name and then its labels' values.
local function count(amount, ...)
  if amount ~= 0 then redis.call('HINCRBY', key('counters'), table.concat({ ... }, '\t'), amount) end
end
