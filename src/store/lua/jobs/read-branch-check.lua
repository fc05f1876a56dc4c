--[[
  Reads what a branch check must look for: the tips that have passed a check, and the jobs that have landed since.

  args     id (of the batch), all (to read every landed job)
  returns  { phase, changes (see branch_checks.phase_of); tips: JSON texts; jobs: each { id, key, fence, commits } }
]]
--- @include jobs/jobs
--- @include scheduling/branch-checks

local phase, change_count = branch_checks.phase_of(args.id)
if not phase then return { tips = {}, jobs = {} } end

local landed_key, unchecked_key = keys.batch(args.id, 'landed'), keys.batch(args.id, 'unchecked')
local tips = redis.call('HVALS', keys.batch(args.id, 'tips'))
-- An earlier release did not list the jobs that it landed as unchecked.
if #tips == 0 then redis.call('ZUNIONSTORE', unchecked_key, 1, landed_key) end

local landed = {}
for _, id in ipairs(redis.call('ZRANGE', args.all and landed_key or unchecked_key, 0, -1)) do
  local job = jobs.read(id, 'key', 'fence', 'commits')
  job.id = id
  if job.commits then landed[#landed + 1] = job else redis.call('ZREM', unchecked_key, id) end
end
return { phase = phase, changes = change_count, tips = tips, jobs = landed }
