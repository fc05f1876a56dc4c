--[[
  Runs several of the scripts that every turn needs, in order. They then share one read and one write of each pool,
  and one addition to each sum, which is most of what a turn costs Redis.

  args       a list of { script, args, blobs: how many of ARGV[2..] are its own }
  returns    each script's result
]]
local scripts = {}
--- @script gate/admit
--- @script gate/observe
--- @script gate/settle
--- @script jobs/checkpoint

local results, taken = {}, 1
for i, call in ipairs(args) do
  local own = { '' }
  for blob = 1, call.blobs do
    own[blob + 1] = ARGV[taken + blob]
  end
  taken = taken + call.blobs
  results[i] = scripts[call.script](call.args, own)
end
return results
