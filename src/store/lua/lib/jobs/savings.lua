-- Adds up what caching, `transform` and `escalate` have saved, for each batch and for the metrics. A saving can be
-- negative. docs/results.md gives the methods.
--- @include core/increments
--- @include core/keys
--- @include core/metrics
local savings = {}

--[[
  Adds a call's savings to the `amounts` that its accounts are charged. `saved` comes from src/gate/savings.ts:

  caching     { tokens, nano_usd }, if the call used the cache and the prices are known
  escalation  { baseline_nano_usd, nano_usd } if its job has `escalate`, or {} if a price is then unknown
]]
function savings.add_call(saved, amounts)
  local caching, escalation = saved.caching, saved.escalation
  if caching then
    amounts.caching_priced_tokens, amounts.caching_saved_nano_usd = caching.tokens, caching.nano_usd
    metrics.count(caching.nano_usd, 'saved_nano_usd', 'caching')
  end
  if escalation and escalation.nano_usd then
    amounts.baseline_nano_usd, amounts.escalation_saved_nano_usd = escalation.baseline_nano_usd, escalation.nano_usd
    metrics.count(escalation.nano_usd, 'saved_nano_usd', 'escalation')
  elseif escalation then
    amounts.escalation_unpriced_calls = 1
  end
end

local function add_saving(job, by, nano_usd)
  if job.batch_id then increments.add(keys.batch(job.batch_id), by .. '_saved_nano_usd', nano_usd) end
  metrics.count(nano_usd, 'saved_nano_usd', by)
end

-- Call this when a job moves to its next model. The last model would not have needed the calls so far, so each one's
-- saving, which was its baseline less its cost, becomes a loss of its cost.
function savings.record_escalation(job)
  local key = keys.job(job.id)
  local baseline = increments.read(key, 'baseline_nano_usd').baseline_nano_usd
  increments.add(key, 'baseline_nano_usd', -baseline)
  add_saving(job, 'escalation', -baseline)
  metrics.count(1, 'escalations')
end

-- Estimates the saving again, because each success changes the mean cost of a job that the agent did.
local function update_transform_saving(job)
  local sums = increments.read(keys.batch(job.batch_id), 'transform_jobs', 'transform_nano_usd', 'agent_jobs', 'agent_nano_usd',
    'transform_saved_nano_usd')
  if sums.transform_jobs == 0 or sums.agent_jobs == 0 then return end
  local saved = math.floor(sums.transform_jobs * sums.agent_nano_usd / sums.agent_jobs + 0.5) - sums.transform_nano_usd
  add_saving(job, 'transform', saved - sums.transform_saved_nano_usd)
end

-- Call this when a submitted job succeeds. Only its first success counts, because its cost includes every round.
function savings.record_success(job, by_transform)
  if redis.call('HEXISTS', keys.job(job.id), 'round') == 1 then return end
  if by_transform then metrics.count(1, 'transformed_jobs') end
  if not job.batch_id then return end
  local spent = increments.read(keys.job(job.id, job.root_id and keys.TREE_USAGE), 'nano_usd', 'unpriced_calls')
  if spent.unpriced_calls > 0 and not by_transform then return end
  local batch_key, done_by = keys.batch(job.batch_id), by_transform and 'transform' or 'agent'
  increments.add(batch_key, done_by .. '_jobs', 1)
  increments.add(batch_key, done_by .. '_nano_usd', spent.nano_usd)
  update_transform_saving(job)
end
