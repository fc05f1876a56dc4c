--[[
  Counts a batch's jobs below a stage.

  args     batch_id, stage
  returns  { count, version }. The version changes when one of those jobs is added, moved, finished or reopened
]]
--- @include core/keys

local below = '(' .. args.stage
local count = redis.call('ZCOUNT', keys.batch(args.batch_id, keys.JOBS_BY_STAGE), '-inf', below)
if count == 0 then return { count = 0, version = '' } end
local unfinished = redis.call('ZCOUNT', keys.batch(args.batch_id, 'stages'), '-inf', below)
local revision = redis.call('HGET', keys.batch(args.batch_id), 'stages_revision') or 0
return { count = count, version = table.concat({ args.stage, count, unfinished, revision }, ' ') }
