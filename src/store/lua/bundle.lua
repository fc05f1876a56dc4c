--[[
  Runs several of the scripts that every job and every turn need, in order. They share one read and one write of each
  pool, one write of each total and one update of each batch, which is much of what they would cost alone.

  If anything fails, all writes are undone and each script runs again by itself. So an error fails only the script that
  caused it, and that script writes nothing.

  ARGV[1]    a flat list with each script's name and how many of the following values are its own ARGV
  returns    a list of the scripts' results; or, after an error, { alone: for each script { reply } or { error } }
]]
--- @include core/clock
--- @include core/commit
--- @include core/constants
--- @include core/undo-log

-- The libraries are loaded inside this function, so each run starts with empty caches and buffers.
local function run_together(script_calls)
  local redis = { call = undo_log.call }
  local scripts, wanted = {}, {}
  for i = 1, #script_calls do
    wanted[script_calls[i].name] = true
  end
  --- @include core/script
  --- @script gate/admit
  --- @script gate/observe-limits
  --- @script gate/record-prefixes
  --- @script gate/settle
  --- @script jobs/checkpoint
  --- @script jobs/claim
  --- @script jobs/compress-transcript
  --- @script jobs/count-earlier-jobs
  --- @script jobs/finish
  --- @script jobs/read-results

  -- The follow-up work is done once, and the last script that asks for it gets everyone's queue changes.
  local flush, last_result
  if follow_up then
    flush = follow_up.flush
    follow_up.flush = function(result)
      last_result = result
      return result
    end
  end

  local results = {}
  for i = 1, #script_calls do
    local argv = script_calls[i].argv
    results[i] = scripts[script_calls[i].name](cjson.decode(argv[1]), argv)
  end
  if last_result then flush(last_result) end
  return script.flush_and_encode(results)
end

-- Returns the reply as JSON, or nil and an error message.
local function run_atomically(calls)
  undo_log.clear()
  local ok, reply, final_writes = pcall(run_together, calls)
  if ok then return commit(reply, final_writes) end
  undo_log.roll_back()
  return nil, type(reply) == 'table' and reply.err or tostring(reply)
end

-- Returns Redis's own error if `message` says that Redis accepts no writes now. Only a first write is refused like that.
local function write_refusal_in(message)
  for code in constants.WRITE_REFUSALS:gmatch('%u+') do
    local refusal = message:match('^' .. code .. ' .*') or message:match('[ -](' .. code .. ' .*)')
    if refusal then return refusal end
  end
end

local calls, used = {}, 1
local headers = cjson.decode(ARGV[1])
for i = 1, #headers / 2 do
  local name, count, argv = headers[2 * i - 1], headers[2 * i], { ARGV[used + 1] }
  for position = 2, count do
    argv[position] = ARGV[used + position]
  end
  calls[i], used = { name = name, argv = argv }, used + count
end

local shared_reply = run_atomically(calls)
if shared_reply then return shared_reply end

local alone = {}
for i, call in ipairs(calls) do
  local reply, message = run_atomically({ call })
  -- The client must see an outage as the error of the whole command, so that it reconnects or sends the bundle again.
  local refusal = message and write_refusal_in(message)
  if refusal then return redis.error_reply(refusal) end
  alone[i] = { reply = reply, error = message }
end
return cjson.encode({ alone = alone })
