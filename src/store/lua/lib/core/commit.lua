-- Runs the commands that script.on_commit() has queued, and returns `reply`. It takes what script.flush_and_encode() returns.
local function commit(reply, final_writes)
  for i = 1, #final_writes do
    redis.call(unpack(final_writes[i]))
  end
  return reply
end
