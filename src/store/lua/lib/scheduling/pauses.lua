--[[
  Remembers when work was paused. A pause is not written to each job, which stays stored as waiting for a slot. So the
  time of that wait is divided here, when the wait ends or is read.

  A log is a field with a JSON list of times: a pause's start, its end, the next one's start, and so on. The fleet's
  limits and each batch have the log `pauses`. A batch's `canary_pauses` hold only the jobs that have not started.
]]
--- @include core/hash
--- @include core/json
--- @include core/keys
--- @include core/script
local pauses = {}

local MAX_PAUSES = 100

local function is_open(times)
  return #times % 2 == 1
end

-- Records that a pause starts or ends now. It does nothing if the log already says so.
function pauses.record(key, log, is_paused)
  local times = json.decode_or(redis.call('HGET', key, log), {})
  if is_open(times) == is_paused then return end
  times[#times + 1] = now
  hash.write(key, { [log] = cjson.encode({ unpack(times, #times > 2 * MAX_PAUSES and 3 or 1) }) })
end

-- A pause that an earlier release began is not in the log. It counts from the start of each job's wait.
local function decode(log, is_paused)
  return json.decode_or(log, is_paused and { 0 } or {})
end

-- A pause that starts or ends later in this script does so at `now`, so it cannot change the time before then.
local logs_of = script.memoize(function(key)
  local record = hash.read(key, 'pauses', 'paused', 'canary_pauses', 'starts_left')
  return { all = decode(record.pauses, record.paused), canary = decode(record.canary_pauses, record.starts_left == '0') }
end)

local function add_overlaps(found, times, since)
  for i = 1, #times, 2 do
    if (times[i + 1] or math.huge) > since then found[#found + 1] = { from = math.max(since, times[i]), to = times[i + 1] } end
  end
end

-- Returns when a queued job became ready for a slot, or nil if it still waits for something else.
local function ready_since(job)
  local moved_at, wake_at = tonumber(job.moved_at), tonumber(job.wake_at)
  if job.state ~= 'queued' or not moved_at then return nil end
  if wake_at and wake_at < now then return math.max(moved_at, wake_at) end
  return job.waiting_on == 'slot' and moved_at or nil
end

-- Returns the pauses that have held a job since it became ready, as { from, to }, in order and without overlaps, and
-- their total time. `to` is nil for a pause that has not ended. The job needs the fields in `pauses.JOB_FIELDS`.
function pauses.of(job)
  local since, found = ready_since(job), {}
  if not since then return found, 0 end
  add_overlaps(found, logs_of(keys.LIMITS).all, since)
  if job.batch_id and not job.is_final_verify then
    local logs = logs_of(keys.batch(job.batch_id))
    add_overlaps(found, logs.all, since)
    if (not job.started_at or job.awaits_canary) and not job.parent_id then add_overlaps(found, logs.canary, since) end
  end
  table.sort(found, function(a, b) return a.from < b.from end)

  local merged, total_ms = {}, 0
  for _, pause in ipairs(found) do
    local last = merged[#merged]
    if last and pause.from <= (last.to or math.huge) then
      last.to = last.to and pause.to and math.max(last.to, pause.to)
    else
      merged[#merged + 1] = pause
    end
  end
  for _, pause in ipairs(merged) do
    total_ms = total_ms + (pause.to or now) - pause.from
  end
  return merged, total_ms
end

pauses.JOB_FIELDS = {
  'state', 'waiting_on', 'moved_at', 'wake_at', 'batch_id', 'parent_id', 'is_final_verify', 'started_at', 'awaits_canary',
}
