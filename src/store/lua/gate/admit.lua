--[[
  Admits one worker's waiting calls to one model, in order, until one must wait. A call takes from every bucket, cap
  and budget, or from none. Its reservation is kept under its worker until settle.lua or bury-worker.lua closes it.

  args     worker, provider, model, day,
           left     jobs that have stopped waiting since the last time
           waiters  { call, job, fence, rank, since, waited (ms so far), need (by dimension), weight (for the pace), reserves_cap,
                      cap, usual_cap (what is left of cap without its headroom), least_cap, most_input, price = { input, output } }
  returns  a verdict for each of the first waiters:
           go { cap, budgeted } | wait { as_of, ms, step, first, contested, backlog, cause, refusals } | revoked | paused
           | parked { on, detail, as_of, ms } | held | over_budget { budget, needs, as_of, day } | unpriced { budget }
]]
--- @include afford
--- @include closed
--- @include events
--- @include line
--- @include owner
--- @include trail
--- @include windows

local IDLE_MS = 60000

local provider, model = load_pools(args.provider, args.model)
local pools, calls = { provider, model }, key('worker', args.worker, 'calls')
for _, pool in ipairs(pools) do
  for _, job in ipairs(args.left) do
    pool.state.line[job] = nil
  end
end

-- Start gently wherever the size of the provider's buckets is unknown.
local knows_burst = next(model.state.learnt) or model.limits.burst_seconds and #buckets_of(provider) + #buckets_of(model) > 0
if not knows_burst and not model.state.pace and now - (model.state.used_at or 0) > IDLE_MS then
  start_ramp(model.state)
  model.state.pace.opening = true
end

local function need_of(waiter, cap)
  local need = waiter.need
  local output = waiter.reserves_cap and not model.state.cap_is_free and cap or math.min(need.output_tokens, cap)
  return {
    requests = 1,
    input_tokens = need.input_tokens,
    output_tokens = math.min(need.output_tokens, cap),
    tokens = need.input_tokens + output,
  }
end

-- The output cap, less any headroom that would reserve too much of a limit on tokens.
local function cap_within_limits(waiter)
  local cap = waiter.cap
  if not waiter.reserves_cap or model.state.cap_is_free then return cap end
  for _, pool in ipairs(pools) do
    for _, bucket in ipairs(buckets_of(pool)) do
      if bucket.dimension == 'tokens' then cap = math.min(cap, cap_with_headroom(waiter, bucket.capacity)) end
    end
  end
  return cap
end

local function reserve(id, call)
  for _, pool in ipairs(pools) do
    pool.state.in_flight = pool.state.in_flight + 1
    for _, bucket in ipairs(buckets_of(pool)) do
      take(bucket, call.need[bucket.dimension])
    end
  end
  local state = model.state
  keep_pace(state, call.weight)
  for dimension, amount in pairs(call.need) do
    state.taken[dimension] = (state.taken[dimension] or 0) + amount
  end
  state.serial = state.serial + 1
  call.serial, call.taken, call.at = state.serial, state.taken, now

  if provider.state.parked then provider.state.parked.probe = { worker = args.worker, call = id } end
  hold_worst_case(call, 1)
  redis.call('HSET', calls, id, cjson.encode(call))
end

local pause_of = remembering(function(batch_id) return read(key('batch', batch_id), 'paused') end)

local function judge(waiter)
  local admitted = decode(redis.call('HGET', calls, waiter.call))
  if admitted then return { kind = 'go', cap = admitted.cap, budgeted = admitted.budgeted or false } end
  local job = owned(waiter.job, waiter.fence, 'batch_id', 'root_id', 'schedule', 'waiting_on', 'budget_nano_usd', 'budget_tokens')
  if not job then return { kind = 'revoked' } end
  account_of(waiter.job, 'job', job)
  if job.batch_id and pause_of(job.batch_id).paused or wait_for_window(job) then return { kind = 'paused' } end
  local closed = closed_verdict(provider)
  if closed then return closed end

  local call = { job = waiter.job, root = job.root_id, batch = job.batch_id, day = args.day, provider = args.provider, model = args.model }
  local cap, refusal = affordable_cap(waiter, call, cap_within_limits(waiter))
  if not cap then return refusal end
  call.cap, call.hold, call.need, call.weight = cap, worst_case(waiter, cap), need_of(waiter, cap), waiter.weight

  local wait = queue_up(pools, { job = waiter.job, rank = waiter.rank, since = waiter.since, need = call.need })
  if wait then
    local pace = model.state.pace
    if pace and pace.since > now then wait.cause, wait.refusals = pace.cause, model.state.refusals end
    wait.contested, wait.backlog = demand_for_slots(model.name)
    return wait
  end

  call.waited = waiter.waited
  observe(waiter.waited, 'gate_wait', args.provider)
  reserve(waiter.call, call)
  if job.waiting_on then
    redis.call('ZREM', key('waiting', job.waiting_on), waiter.job)
    local trail = redis.call('HGET', key('job', waiter.job), 'trail')
    write(key('job', waiter.job), { waiting_on = false, trail = trail_with(trail, 'running') })
  end
  return { kind = 'go', cap = cap, budgeted = call.budgeted or false }
end

local verdicts = {}
for i, waiter in ipairs(args.waiters) do
  verdicts[i] = judge(waiter)
  if verdicts[i].kind == 'wait' then break end
  provider.state.line[waiter.job], model.state.line[waiter.job] = nil, nil
end
save_pools(provider, model)
return verdicts
