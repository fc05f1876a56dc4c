--[[
  Predicts what a job still needs, from what the ended jobs of its batch cost. Amounts are by unit (see gate/budgets.lua).

  `samples` has, for each batch, { jobs, mean }. Jobs outside a batch count as one batch.
]]
--- @include core/keys
--- @include gate/budgets
local job_costs = {}

local NO_BATCH = ''
-- Later stages of a batch may cost more or less, so the mean follows about this many of the latest jobs.
local MAX_SAMPLE_JOBS = 50
-- A job that has outrun what is known is expected to need this many times its overrun. With more, a batch whose budget
-- is a few times its cost would slow down. With less, more of a short budget would go to jobs that never finish.
local OVERRUN_FACTOR = 3
-- A job that has not ended is expected to need at least this share of a whole job.
local MIN_SHARE_LEFT = 0.25

function job_costs.add_sample(samples, batch_id, spent)
  local sample = samples[batch_id or NO_BATCH] or { jobs = 0, mean = spent }
  sample.jobs = math.min(sample.jobs + 1, MAX_SAMPLE_JOBS)
  for _, unit in ipairs(budgets.UNITS) do
    sample.mean[unit] = sample.mean[unit] + (spent[unit] - sample.mean[unit]) / sample.jobs
  end
  samples[batch_id or NO_BATCH] = sample
end

function job_costs.forget_ended_batches(samples)
  for batch_id in pairs(samples) do
    if batch_id ~= NO_BATCH and redis.call('HGET', keys.batch(batch_id), 'state') ~= 'running' then samples[batch_id] = nil end
  end
end

-- Returns what a job is expected to need from now on. `job` is { batch_id, spent, guess }, where `guess` is the cost of
-- a whole job for as long as none of its batch has ended.
function job_costs.still_needed(samples, job, unit)
  local sample, spent = samples[job.batch_id or NO_BATCH], job.spent[unit]
  if not sample then return math.max(job.guess[unit] - spent, OVERRUN_FACTOR * spent) end
  local mean = sample.mean[unit]
  return math.max(mean - spent, MIN_SHARE_LEFT * mean, OVERRUN_FACTOR * (spent - mean))
end
