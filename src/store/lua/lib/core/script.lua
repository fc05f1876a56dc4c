-- Holds what lasts for one run of a script: cached values, and the work that is left for the end of the run.
local script = {}

local subjects, step_of, final_writes = {}, {}, {}

-- Wraps `compute` so that it runs once for each first argument.
function script.memoize(compute)
  local cache = {}
  return function(name, second, third)
    if not cache[name] then cache[name] = compute(name, second, third) end
    return cache[name]
  end
end

-- Calls `step(subject)` after the script's body. Each subject gets one step, however often it is given.
function script.defer(subject, step)
  if step_of[subject] then return end
  subjects[#subjects + 1], step_of[subject] = subject, step
end

-- Queues a Redis command that runs only when everything else has succeeded, so it never has to be undone.
-- The command must be one that cannot fail, and the script must not read what it writes.
function script.on_commit(...)
  final_writes[#final_writes + 1] = { ... }
end

-- Runs the deferred steps. Returns the reply as JSON, and the commands that `on_commit` has queued.
function script.flush_and_encode(result)
  for _, subject in ipairs(subjects) do
    step_of[subject](subject)
  end
  return cjson.encode(result), final_writes
end
