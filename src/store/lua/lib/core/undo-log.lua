--[[
  Lets a script take back its writes. Redis has no rollback: a script that fails keeps what it has written so far.

  undo_log.call() works like redis.call(), and also records how to undo each write. A command that is not listed here
  is undone from a copy of its whole key. That is always correct but slow for a large key, so list any new command.
]]
local undo_log = {}

local call = redis.call

-- This is the latest undo step: a function, its three arguments, and the step before.
local latest

local function record(undo, key, first, second)
  latest = { undo, key, first, second, latest }
end

local function restore_field(key, field, value)
  if value then call('HSET', key, field, value) else call('HDEL', key, field) end
end

local function restore_fields(key, fields, values)
  for i = 1, #values do
    restore_field(key, fields[i], values[i])
  end
end

local function restore_score(key, member, score)
  if score then call('ZADD', key, score, member) else call('ZREM', key, member) end
end

local function restore_key(key, dump, ttl)
  if dump then call('RESTORE', key, math.max(0, ttl), dump, 'REPLACE') else call('DEL', key) end
end

-- A missing counter means zero, so a counter that goes back to zero is removed.
local function subtract(key, field, amount)
  if call('HINCRBY', key, field, 0 - amount) == 0 then call('HDEL', key, field) end
end

local function run_inverse(key, command, value)
  call(command, key, value)
end

-- Each of these functions runs one command. It records the undo step afterwards, because a refused write needs none.

local function write_field(command, key, field, ...)
  local before = call('HGET', key, field)
  local reply = call(command, key, field, ...)
  record(restore_field, key, field, before)
  return reply
end

local function write_fields(command, key, ...)
  local fields = { ... }
  local count = #fields
  if command == 'HSET' then
    count = count / 2
    for i = 2, count do
      fields[i] = fields[2 * i - 1]
    end
  end
  if count == 1 then return write_field(command, key, ...) end
  local before = call('HMGET', key, unpack(fields, 1, count))
  local reply = call(command, key, ...)
  record(restore_fields, key, fields, before)
  return reply
end

local function add_field(command, key, field, value)
  local reply = call(command, key, field, value)
  if reply == 1 then record(restore_field, key, field, false) end
  return reply
end

local function increment(command, key, field, amount)
  local reply = call(command, key, field, amount)
  record(subtract, key, field, amount)
  return reply
end

-- The member is the last argument of ZADD and of ZREM.
local function write_score(command, key, ...)
  local member = select(-1, ...)
  local before = call('ZSCORE', key, member)
  local reply = call(command, key, ...)
  record(restore_score, key, member, before)
  return reply
end

-- Most members are new, and adding a new member needs no read.
local function add_scored(command, key, score, member, ...)
  if ... or call(command, key, 'NX', score, member) == 0 then return write_score(command, key, score, member, ...) end
  record(restore_score, key, member, false)
  return 1
end

local function write_member(command, key, member)
  local reply = call(command, key, member)
  if reply == 1 then record(run_inverse, key, command == 'SADD' and 'SREM' or 'SADD', member) end
  return reply
end

local function push(command, key, ...)
  local reply = call(command, key, ...)
  record(run_inverse, key, command == 'RPUSH' and 'RPOP' or 'LPOP', select('#', ...))
  return reply
end

local function append_event(command, key, ...)
  local id = call(command, key, ...)
  record(run_inverse, key, 'XDEL', id)
  return id
end

local function write_key(command, key, ...)
  local dump, ttl = call('DUMP', key), call('PTTL', key)
  local reply = call(command, key, ...)
  record(restore_key, key, dump, ttl)
  return reply
end

local HANDLERS = {
  EXISTS = call, GET = call, HEXISTS = call, HGET = call, HGETALL = call, HLEN = call, HMGET = call, LLEN = call,
  SCARD = call, SISMEMBER = call, SMEMBERS = call, SRANDMEMBER = call, ZCARD = call, ZCOUNT = call, ZRANGE = call,
  ZSCORE = call,
  HDEL = write_fields, HINCRBY = increment, HSET = write_fields, HSETNX = add_field, LPUSH = push, RPUSH = push,
  SADD = write_member, SREM = write_member, XADD = append_event, ZADD = add_scored, ZREM = write_score,
}

-- Each command may write only one key, and SADD, SREM, ZADD and ZREM only one member.
function undo_log.call(command, ...)
  return (HANDLERS[command] or write_key)(command, ...)
end

-- Forgets the writes so far, which makes them permanent.
function undo_log.clear()
  latest = nil
end

-- Undoes every write since the last `clear`, newest first.
function undo_log.roll_back()
  while latest do
    local undo, key, first, second, before = unpack(latest, 1, 5)
    undo(key, first, second)
    latest = before
  end
end
