-- Appends events to the event stream, and queues them for the receivers of notifications.
--- @include core/constants
--- @include core/keys
--- @include core/script
local events = {}

-- This many events take about 30 MB. A subscriber that falls further behind is told that it missed some.
local MAX_EVENTS = '200000'
-- A receiver that falls further behind loses its oldest events.
local MAX_EVENTS_FOR_RECEIVER = '10000'

local receivers_of = script.memoize(function(type)
  local subscriptions, names = redis.call('HGETALL', keys.RECEIVERS), {}
  for i = 1, #subscriptions, 2 do
    if cjson.decode(subscriptions[i + 1])[type] then names[#names + 1] = subscriptions[i] end
  end
  return names
end)

local function append(stream, max_length, type, job_id, batch_id, data)
  redis.call('XADD', stream, 'MAXLEN', '~', max_length, '*',
    'type', type, 'job_id', job_id or '', 'batch_id', batch_id or '', 'data', data or '{}')
end

-- `data` is JSON text.
function events.emit(type, job_id, batch_id, data)
  append(keys.EVENTS, MAX_EVENTS, type, job_id, batch_id, data)
  -- Most events are of types that no receiver can ask for, and those cost no read.
  if not constants.NOTIFY_EVENTS:find(type, 1, true) then return end
  for _, name in ipairs(receivers_of(type)) do
    append(keys.receiver(name, 'events'), MAX_EVENTS_FOR_RECEIVER, type, job_id, batch_id, data)
  end
end
