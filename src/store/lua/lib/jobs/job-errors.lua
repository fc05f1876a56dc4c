--[[
  Keeps the list of a job's errors. Every error keeps its reason and time, because the API returns them all and the
  report counts them. Old messages are shortened and then dropped, because each failure rewrites the whole list and a
  dead job can be retried any number of times. docs/internals/storage.md states these limits.
]]
--- @include core/json
--- @include core/metrics
--- @include jobs/jobs
local job_errors = {}

local WHOLE_MESSAGES, KEPT_MESSAGES, SHORT_MESSAGE_BYTES = 20, 100, 200
local ELLIPSIS = '…'

local function shorten(message)
  if #message <= SHORT_MESSAGE_BYTES then return message end
  local length = SHORT_MESSAGE_BYTES - #ELLIPSIS
  -- The cut must not split a UTF-8 character, whose later bytes are 0x80 to 0xBF.
  while message:find('^[\128-\191]', length + 1) do
    length = length - 1
  end
  return message:sub(1, length) .. ELLIPSIS
end

-- Appends `failure`, which is { reason, message }, and sets its `at` to now.
function job_errors.add(id, failure)
  local errors = json.decode_or(jobs.get(id, 'errors'), {})
  failure.at = now
  errors[#errors + 1] = failure
  metrics.count(1, 'job_failures', failure.reason)
  for i = 1, #errors - WHOLE_MESSAGES do
    errors[i].message = i > #errors - KEPT_MESSAGES and shorten(errors[i].message) or ''
  end
  jobs.write(id, { errors = cjson.encode(errors) })
end

-- Returns the latest error. The job must have one.
function job_errors.last(id)
  local errors = cjson.decode(jobs.get(id, 'errors'))
  return errors[#errors]
end
