--- @include core/keys
local events = {}

-- This many events take about 30 MB. A subscriber that falls further behind is told that it missed some.
local MAX_EVENTS = '200000'

-- Appends an event to the stream. `data` is JSON text.
function events.emit(type, job_id, batch_id, data)
  redis.call('XADD', keys.EVENTS, 'MAXLEN', '~', MAX_EVENTS, '*',
    'type', type, 'job_id', job_id or '', 'batch_id', batch_id or '', 'data', data or '{}')
end
