--[[
  Runs agents against a provider's hidden limit in virtual time, under the gate's own throttling code.

  args     seed, jobs, at_once, latency_ms, spread (the share by which a call's latency varies), round_trip_ms, and
           limit  { kind: 'fixed', 'sliding', 'bucket' or 'in_flight'; unit: 'requests' or 'tokens'; retry_after;
                    size: the cap, or the quota in average calls; period_ms; phase: the share of a fixed window that has
                    passed at the start; change: { at_ms, factor }; shared: the share of the limit that another client tries to use }
  returns  { served, throttled, ms, floor_ms }
]]
--- @include gate/throttling

local limit, seed, start = args.limit, args.seed * 7919, now
local function random()
  seed = seed * 16807 % 2147483647
  return seed / 2147483647
end

-- Events, in order of time, with the next one last.
local events = {}
local function after(ms, run)
  local i = #events + 1
  while i > 1 and events[i - 1].at <= now + ms do i = i - 1 end
  table.insert(events, i, { at = now + ms, run = run })
end

local jobs, calls, tokens = {}, 0, 0
for i = 1, args.jobs do
  jobs[i] = { turns = 2 + math.floor(9 * random()), tokens = 1000 + math.floor(7000 * random()) }
  calls, tokens = calls + jobs[i].turns, tokens + jobs[i].turns * jobs[i].tokens
end

-- The provider.
local log, oldest, used, open = {}, 1, 0, 0
local level, level_at = limit.size, now

local function size_at(ms)
  return limit.size * (limit.change and ms >= limit.change.at_ms and limit.change.factor or 1)
end

local function expiry()
  if limit.kind == 'sliding' then return now + limit.period_ms end
  local phase = limit.phase or 0
  return start + (math.floor((now - start) / limit.period_ms + phase) + 1 - phase) * limit.period_ms
end

-- Serves a call, or returns how long it should wait.
local function serve(amount, latency_ms)
  local size = size_at(now - start)
  if limit.kind == 'in_flight' then
    if open >= size then return 1000 end
    open = open + 1
    return after(latency_ms, function() open = open - 1 end)
  elseif limit.kind == 'bucket' then
    level, level_at = math.min(size, level + (now - level_at) * size / limit.period_ms), now
    if level < amount then return (amount - level) * limit.period_ms / size end
    level = level - amount
    return nil
  end
  while log[oldest] and log[oldest].until_at <= now do used, oldest = used - log[oldest].amount, oldest + 1 end
  if used + amount > size then return log[oldest].until_at - now end
  used, log[#log + 1] = used + amount, { until_at = expiry(), amount = amount }
end

local function latency()
  return args.latency_ms * (1 + args.spread * (2 * random() - 1))
end

-- The gate. Started jobs go before new ones, until no more jobs wait for a slot.
local state = { in_flight = 0, serial = 0, learnt = {} }
local started, fresh, next_job, served, throttled, others, wake_at = {}, {}, 1, 0, 0, 0, nil
local admit

local function start_job()
  fresh[#fresh + 1], next_job = jobs[next_job], next_job + 1
  while next_job > #jobs and fresh[1] do started[#started + 1] = table.remove(fresh, 1) end
end

local function send(job)
  state.in_flight, state.serial = state.in_flight + 1, state.serial + 1
  local need = { input_tokens = job.tokens, output_tokens = 0 }
  local call = { at = now, serial = state.serial, weight = (1 + job.tokens * calls / tokens) / 2, need = need }
  throttling.record_admission(state, call)
  state.used_at = now
  after(args.round_trip_ms * (0.25 + random() / 2), function()
    local latency_ms = latency()
    local wait_ms = serve(limit.unit == 'tokens' and job.tokens * calls / tokens or 1, latency_ms)
    after(args.round_trip_ms / 2 + (wait_ms and 0 or latency_ms), function()
      if wait_ms then
        throttled = throttled + 1
        throttling.record_throttle(state, call, { class = 'rate', retry_after = limit.retry_after and math.ceil(wait_ms / 1000) * 1000 or nil })
      else
        served, job.turns = served + 1, job.turns - 1
        throttling.record_success(state, call, need)
      end
      state.in_flight = state.in_flight - 1
      if job.turns > 0 then started[#started + 1] = job else start_job() end
      admit()
    end)
  end)
end

function admit()
  while started[1] or fresh[1] do
    local wait_ms = math.min(math.ceil(throttling.wait_ms(state, 0)), 250)
    if wait_ms > 0 then
      if wake_at and wake_at > now and wake_at <= now + wait_ms then return end
      wake_at = now + wait_ms
      return after(wait_ms, admit)
    end
    send(table.remove(started[1] and started or fresh, 1))
  end
end

-- Another client calls at random times, and does not retry.
local function other_client()
  if not serve(1, latency()) then others = others + 1 end
  local mean_ms = (limit.period_ms or args.latency_ms) / limit.size / limit.shared
  after(-math.log(random()) * mean_ms, other_client)
end

if limit.shared then after(1, other_client) end
for _ = 1, args.at_once do start_job() end
adaptive_rate.start_ramp(state)
admit()
while served < calls do
  local event = table.remove(events)
  now = event.at
  event.run()
end

-- The floor is the least time in which the limit allows every call that was served.
local function floor_ms()
  local is_window = limit.kind == 'fixed' or limit.kind == 'sliding'
  local period_ms = limit.period_ms or args.latency_ms
  local ms, left = 0, calls + others - (limit.kind == 'in_flight' and 0 or limit.size)
  if limit.phase then ms = -limit.phase * period_ms end
  while left > 0 do
    local share = is_window and 1 or 0.01
    ms = ms + share * period_ms
    left = left - share * size_at(ms)
  end
  return ms
end

return { served = served, throttled = throttled, ms = now - start, floor_ms = floor_ms() }
