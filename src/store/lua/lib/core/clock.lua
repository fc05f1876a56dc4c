-- `now` is the time in milliseconds on Redis's clock, which is the only clock that all machines share.
local now
do
  local time = redis.call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end
