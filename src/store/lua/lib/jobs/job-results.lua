--[[
  Counts a batch's succeeded jobs by category and by flag, and indexes all succeeded jobs by flag.

  A result is stored with its `result_tags`, which src/jobs/result-counts.ts writes:
  { category, flags, has_data, by_transform }. A result from a release without tags is neither counted nor indexed.
]]
--- @include core/json
--- @include core/metrics
--- @include jobs/jobs
--- @include jobs/savings
local job_results = {}

local function update(job, owners, change)
  local tags = json.decode_or(jobs.get(job.id, 'result_tags'))
  if not tags then return nil end

  local function count(tag)
    if job.is_member then hash.add_count(keys.batch(job.batch_id), 'results_' .. tag, change) end
  end
  local function index(filter)
    for _, owner in ipairs(owners) do
      local key = keys.flagged(owner, filter)
      if change > 0 then redis.call('ZADD', key, job.seq, job.id) else redis.call('ZREM', key, job.id) end
    end
  end

  count(tags.category)
  if tags.has_data then count('with_data') end
  for _, kind in ipairs(tags.flags) do
    count(kind)
    index(kind)
  end
  if tags.flags[1] then index('any') end
  return tags
end

-- Call this when a job has entered 'succeeded'. `owners` are those of its indexes.
function job_results.add(job, owners)
  local tags = update(job, owners, 1)
  if not tags or job.parent_id then return end
  metrics.count(1, 'results', tags.category)
  for _, kind in ipairs(tags.flags) do
    metrics.count(1, 'flags', kind)
  end
  savings.record_success(job, tags.by_transform)
end

-- Call this before a job leaves 'succeeded', or is deleted in that state.
function job_results.remove(job, owners)
  update(job, owners, -1)
end
