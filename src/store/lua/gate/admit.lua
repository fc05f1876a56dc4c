--[[
  Admits one worker's waiting calls to one model, in order, until one must wait. A call takes from every bucket, cap and
  budget, or from none. Its reservation is stored under its worker until settle.lua or reap-worker.lua closes it.

  args     worker, provider, model, day
           left      the jobs that have stopped waiting since the last call of this script
           requests  each has call, job, fence, rank, since, and
                       client_key    { id, name } for a client's call. `job` then only names the call's place in the queue
                       is_review     whether a reviewer makes the call, so that it is also billed apart
                       must_finish   whether the job must not be deferred, because it is in review or cannot resume
                       has_fallback  whether the job could continue on another model
                       waited        the milliseconds that it has waited so far
                       need          its estimated tokens, by dimension
                       weight        how many calls it counts as for the adaptive rate
                       reserves_cap  whether the provider may count its output cap against the token limit
                       cap, usual_cap, min_cap   its output cap: with headroom, without it, and the lowest that is useful
                       max_input    an upper bound on its input tokens
                       price         { input, output }, per token
                       cache         if it has shared prefixes: { prefixes (see lib/gate/prompt-cache.lua), reads_are_free
                                     (cache reads do not count against the limits), cannot_wait (for a warmer) }
  returns  a result for each request, up to the first that must wait. Its `kind` is one of:
             go { cap, budgeted, warms, is_probe (it tests a parked provider) }
             wait { as_of, ms, step, first, contested, backlog, cause, throttles }
             parked { on, detail, as_of, ms }
             over_budget { budget, needs, as_of, day }
             unpriced { budget }
             deferred { fund, queues } (other jobs need what is left of a budget or quota)
             warming (another call is writing its prefix to the cache)
             held (the holds of open calls leave too little of a budget), paused, or revoked
]]
--- @include clients/client-keys
--- @include core/metrics
--- @include gate/admission-queue
--- @include gate/budget-check
--- @include gate/circuit-breaker
--- @include gate/funding
--- @include gate/prompt-cache
--- @include jobs/state-history
--- @include scheduling/windows

local IDLE_MS = 60000

local provider, model = pools.load_route(args.provider, args.model)
local route_pools, open_calls = { provider, model }, keys.worker(args.worker, 'calls')
for _, job_id in ipairs(args.left) do
  admission_queue.remove(route_pools, job_id)
end
prompt_cache.note_activity(model.state)

-- An idle model starts with a ramp if the size of the provider's buckets is unknown.
local knows_burst = next(model.state.learnt)
  or model.limits.burst_seconds and #token_buckets.of(provider) + #token_buckets.of(model) > 0
if not knows_burst and not model.state.adaptive_rate and now - (model.state.used_at or 0) > IDLE_MS then
  adaptive_rate.start_ramp(model.state)
  model.state.adaptive_rate.opening = true
end

-- Returns what the call takes from the buckets, by dimension. `free_share` of its input takes nothing.
local function need_of(request, cap, free_share)
  local need = request.need
  local input = math.ceil(need.input_tokens * (1 - free_share))
  local output = request.reserves_cap and not model.state.cap_is_free and cap or math.min(need.output_tokens, cap)
  return {
    requests = 1,
    input_tokens = input,
    output_tokens = math.min(need.output_tokens, cap),
    tokens = input + output,
  }
end

-- Returns the output cap without any headroom that would reserve too much of a token limit.
local function cap_within_limits(request)
  local cap = request.cap
  if not request.reserves_cap or model.state.cap_is_free then return cap end
  for _, pool in ipairs(route_pools) do
    for _, bucket in ipairs(token_buckets.of(pool)) do
      if bucket.dimension == 'tokens' then cap = math.min(cap, budget_check.cap_with_headroom(request, bucket.capacity)) end
    end
  end
  return cap
end

local function reserve(call_id, call)
  for _, pool in ipairs(route_pools) do
    pool.state.in_flight = pool.state.in_flight + 1
    for _, bucket in ipairs(token_buckets.of(pool)) do
      token_buckets.take(bucket, call)
    end
  end
  local state = model.state
  for dimension, amount in pairs(call.need) do
    state.taken[dimension] = (state.taken[dimension] or 0) + amount
  end
  state.serial = state.serial + 1
  call.serial, call.taken = state.serial, state.taken
  throttling.record_admission(state, call)

  if provider.state.parked then provider.state.parked.probe = { worker = args.worker, call = call_id } end
  accounts.hold(call, 1)
  redis.call('HSETNX', open_calls, call_id, cjson.encode(call))
end

local load_pause = script.memoize(function(batch_id) return hash.read(keys.batch(batch_id), 'paused') end)

local function go(call)
  return { kind = 'go', cap = call.cap, budgeted = call.budgeted or false, warms = call.warms, is_probe = provider.state.parked and true }
end

-- A client's call has none of a job's fields, and its key takes the place of the fence.
local function read_job(request)
  if request.client_key then return client_keys.is_valid(request.client_key.id) and {} end
  return jobs.read_if_owner(request.job, request.fence,
    'batch_id', 'root_id', 'schedule', 'waiting_on', 'budget_nano_usd', 'budget_tokens')
end

local function admit(request)
  -- A request is sent again if its reply was lost.
  local admitted = json.decode_or(redis.call('HGET', open_calls, request.call))
  if admitted then return go(admitted) end
  local job, client = read_job(request), request.client_key
  if not job then return { kind = 'revoked' } end
  accounts.load(request.job, 'job', job)
  if job.batch_id and load_pause(job.batch_id).paused or windows.wait_of(job) then return { kind = 'paused' } end
  local closed = circuit_breaker.check(provider, client)
  if closed then return closed end

  local call = {
    job = request.job, root = job.root_id, batch = job.batch_id, day = args.day, provider = args.provider, model = args.model,
    weight = request.weight, waited = request.waited, at = now, is_review = request.is_review,
    client = client and { id = client.id, name = client.name, price = request.price },
  }
  local deferral = not request.must_finish and funding.check(call, not request.has_fallback and provider or nil, request)
  if deferral then return deferral end
  local cap, denial = budget_check.affordable_cap(request, call, cap_within_limits(request))
  if not cap then return denial end

  local cache, free_share, to_warm = request.cache, 0, nil
  if cache then
    local cached_share
    cached_share, to_warm = prompt_cache.look_up(model.state, cache.prefixes, cache.cannot_wait)
    if not cached_share then return { kind = 'warming' } end
    free_share = cache.reads_are_free and cached_share or 0
    call.prefixes, call.warms = cache.prefixes, #to_warm > 0 or nil
  end
  call.cap, call.hold, call.need = cap, budget_check.worst_case(request, cap), need_of(request, cap, free_share)

  local entry = { job = request.job, rank = request.rank, since = request.since, need = call.need, is_client = client and true }
  local wait = admission_queue.enter(route_pools, entry)
  if wait then
    local limiter = model.state.adaptive_rate
    if limiter and limiter.since > now then wait.cause, wait.throttles = limiter.cause, model.state.refusals end
    wait.contested, wait.backlog = admission_queue.slot_demand(model.name)
    return wait
  end

  metrics.observe(request.waited, 'gate_wait', args.provider)
  reserve(request.call, call)
  if to_warm then prompt_cache.start_warming(to_warm, request.call) end
  if job.waiting_on then
    redis.call('ZREM', keys.waiting(job.waiting_on), request.job)
    local history = jobs.get(request.job, 'state_history')
    jobs.write(request.job, { waiting_on = false, state_history = state_history.append(history, 'running') })
  end
  return go(call)
end

local results = {}
for i, request in ipairs(args.requests) do
  results[i] = admit(request)
  if results[i].kind == 'wait' then break end
  admission_queue.remove(route_pools, request.job)
end
pools.save(provider)
pools.save(model)
return results
