--[[
  Records the shared prefixes of a job that starts, so that jobs of later submissions can use the same ones.

  args     head (the digest of the job's first characters), job, prefixes = { { length, digest } }
  returns  { prefixes: those recorded for this head, latest first; job: the one that last started with it }
]]
--- @include core/json
--- @include core/keys

local MAX_PREFIXES = 32
-- No provider keeps a cached prefix much longer than this.
local TTL_MS = 3600 * 1000

local key = keys.of('prefixes', args.head)
local before = json.decode_or(redis.call('GET', key), { prefixes = {} })

local prefixes, seen = {}, {}
for _, list in ipairs({ args.prefixes, before.prefixes }) do
  for _, prefix in ipairs(list) do
    if not seen[prefix.digest] and #prefixes < MAX_PREFIXES then prefixes[#prefixes + 1] = prefix end
    seen[prefix.digest] = true
  end
end
redis.call('SET', key, cjson.encode({ prefixes = prefixes, job = args.job }), 'PX', TTL_MS)
return { prefixes = prefixes, job = before.job }
