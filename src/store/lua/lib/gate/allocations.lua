--[[
  Divides what is left of a budget or a quota among the jobs that have started, so that some finish instead of all
  stopping halfway. In order of priority, and then of what they have spent, jobs are funded with what they still need. The
  first is always funded. The other jobs, and new ones that do not fit in the spare amount, must wait.

  A `fund` is { id, key, left }, with `left` by unit. Under its key are:
  started      by job, { is_funded, guess }
  allocation   { at, left } when it was made; spare; the number of jobs and of funded jobs; the lowest_priority among
               those; samples (see gate/job-costs.lua); and the latest call's `guess` and `least`

  A call only reads its own job's entry. The jobs are visited a few times a second, when the allocation is renewed.
]]
--- @include core/json
--- @include gate/job-costs
--- @include jobs/jobs
--- @include scheduling/wait-queues
local allocations = {}

local TTL_MS = 24 * 3600 * 1000
local RENEW_AFTER_MS, RENEW_AFTER_CHANGE = 250, 0.05
-- Renewing visits every job, so with many jobs it is done less often.
local MS_PER_JOB = 0.25
-- A job with any other wait may not run for a long time, and must not keep the others waiting. It rejoins at its next call.
local SHORT_WAITS = { slot = true, rate_limit = true, backoff = true, budget = true, children = true }

-- Returns the name of the wait queue of all the jobs that a fund holds back, or of one job's own.
function allocations.queue_name(fund, job_id)
  return ':' .. fund.id .. (job_id and ':' .. job_id or '')
end

local function write(allocation)
  local key = allocation.key
  allocation.key = nil
  script.on_commit('SET', key .. ':allocation', cjson.encode(allocation), 'PX', TTL_MS)
  script.on_commit('PEXPIRE', key .. ':started', TTL_MS)
end

local load = script.memoize(function(key)
  local allocation = json.decode_or(redis.call('GET', key .. ':allocation'), { samples = {} })
  allocation.key = key
  return allocation
end)

function allocations.of(fund)
  return load(fund.key)
end

function allocations.save(allocation)
  script.defer(allocation, write)
end

-- Returns a job's entry, or nil if it has not started.
function allocations.entry_of(fund, job_id)
  return json.decode_or(redis.call('HGET', fund.key .. ':started', job_id))
end

local function write_entry(fund, job, is_funded)
  redis.call('HSET', fund.key .. ':started', job.id, cjson.encode({ is_funded = is_funded, guess = job.guess }))
end

function allocations.remove(fund, job_id)
  redis.call('HDEL', fund.key .. ':started', job_id)
end

-- Returns what an allocation needs to know about a job. A job's spending includes that of its subagents.
function allocations.load_job(id, guess)
  local job = jobs.read(id, 'state', 'waiting_on', 'dead_reason', 'batch_id', 'root_id', 'priority')
  job.id, job.guess, job.priority = id, guess, tonumber(job.priority) or 0
  job.spent = budgets.spending(keys.job(id, job.root_id and keys.TREE_USAGE))
  return job
end

local function can_continue(job)
  if job.state == 'running' then return true end
  if job.state ~= 'queued' or not SHORT_WAITS[job.waiting_on] then return false end
  return not job.batch_id or redis.call('HEXISTS', keys.batch(job.batch_id), 'paused') == 0
end

-- Returns the started jobs that can continue, and removes the others. The cost of each that ran to its end is a sample.
local function visit_jobs(fund, samples)
  local found = {}
  for id, text in pairs(hash.read_all(fund.key .. ':started')) do
    local entry = cjson.decode(text)
    local job = allocations.load_job(id, entry.guess)
    if can_continue(job) then
      found[#found + 1], job.is_funded = job, entry.is_funded
    else
      allocations.remove(fund, id)
      local ran_to_end = job.state == 'succeeded' or job.state == 'dead' and job.dead_reason ~= 'budget_exceeded'
      if ran_to_end and job.spent.tokens > 0 then job_costs.add_sample(samples, job.batch_id, job.spent) end
    end
  end
  return found
end

-- Every fund uses this order, so two funds never wait for each other's first job.
local function goes_before(a, b)
  if a.priority ~= b.priority then return a.priority > b.priority end
  if a.spent.nano_usd ~= b.spent.nano_usd then return a.spent.nano_usd > b.spent.nano_usd end
  if a.spent.tokens ~= b.spent.tokens then return a.spent.tokens > b.spent.tokens end
  return a.id < b.id
end

-- Returns whether a job would be funded after all the jobs that are counted so far.
function allocations.has_room(allocation, job)
  if allocation.funded == 0 then return true end
  for unit, spare in pairs(allocation.spare) do
    if job_costs.still_needed(allocation.samples, job, unit) > spare then return false end
  end
  return true
end

-- Counts a job, and returns whether it is funded. An unfunded job takes its share too, so that no later job overtakes it.
local function count(allocation, job)
  local is_funded = allocations.has_room(allocation, job)
  for unit, spare in pairs(allocation.spare) do
    allocation.spare[unit] = spare - job_costs.still_needed(allocation.samples, job, unit)
  end
  allocation.jobs = allocation.jobs + 1
  if is_funded then
    allocation.funded, allocation.lowest_priority = allocation.funded + 1, math.min(allocation.lowest_priority or job.priority, job.priority)
  end
  return is_funded
end

-- Adds a job that starts, after all the others.
function allocations.add(fund, allocation, job)
  write_entry(fund, job, count(allocation, job))
  allocations.save(allocation)
end

-- Makes the allocation again from the jobs' records, and wakes the waiting jobs that it funds.
function allocations.renew(fund, allocation)
  local started = visit_jobs(fund, allocation.samples)
  job_costs.forget_ended_batches(allocation.samples)
  table.sort(started, goes_before)

  allocation.at, allocation.left, allocation.spare = now, fund.left, {}
  allocation.jobs, allocation.funded, allocation.lowest_priority = 0, 0, nil
  for unit, left in pairs(fund.left) do
    -- The last call of all must still be able to place its hold.
    allocation.spare[unit] = left - (allocation.least and allocation.least[unit] or 0)
  end
  for _, job in ipairs(started) do
    local is_funded = count(allocation, job)
    if is_funded ~= job.is_funded then write_entry(fund, job, is_funded) end
    if is_funded and job.waiting_on == 'budget' then wait_queues.reschedule(allocations.queue_name(fund, job.id), now) end
  end
  allocations.save(allocation)
end

-- Returns whether an allocation is too old to decide by. A refusal needs a newer one than a grant does.
function allocations.is_outdated(fund, allocation, for_refusal)
  if not allocation.at or now - allocation.at > (for_refusal and 0 or RENEW_AFTER_MS) + MS_PER_JOB * allocation.jobs then return true end
  for unit, left in pairs(fund.left) do
    local before = allocation.left[unit]
    if not before or math.abs(left - before) > RENEW_AFTER_CHANGE * math.abs(before) then return true end
  end
  return false
end
