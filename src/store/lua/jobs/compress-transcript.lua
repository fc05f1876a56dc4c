--[[
  Replaces the last entries of a transcript with their compressed block. The list keeps its length: the block takes the
  place of the first entry, and each other entry becomes its distance from the block. Sending it twice is harmless.

  args       id, fence, from (the first entry's position), count, digests (of the shared texts that the block refers to)
  ARGV[2]    the block
  ARGV[3..]  the shared texts, compressed, or none of them
  returns    'done'; 'needs_texts' if the batch lacks a text that was not sent; or 'revoked'
]]
--- @include jobs/jobs

-- Lua limits the number of a call's arguments.
local ITEMS_PER_PUSH = 1000

local job, transcript = jobs.read_if_owner(args.id, args.fence, 'batch_id'), keys.job(args.id, 'transcript')
if not job or redis.call('LLEN', transcript) ~= args.from + args.count then return 'revoked' end

for i, digest in ipairs(args.digests) do
  local texts, text = keys.batch(job.batch_id, 'texts'), ARGV[2 + i]
  if text then
    redis.call('HSETNX', texts, digest, text)
  elseif redis.call('HEXISTS', texts, digest) == 0 then
    return 'needs_texts'
  end
end

local items = { assert(ARGV[2]) }
for distance = 1, args.count - 1 do
  items[distance + 1] = string.format('%d', distance)
end
-- Writing on commit spares the undo log a copy of the transcript.
script.on_commit('LTRIM', transcript, '0', -args.count - 1)
for first = 1, #items, ITEMS_PER_PUSH do
  script.on_commit('RPUSH', transcript, unpack(items, first, math.min(#items, first + ITEMS_PER_PUSH - 1)))
end
return 'done'
