--[[
  Runs several of the scripts that every job and every turn need, in order. They then share one read and one write of
  each pool, one addition to each sum and one look at each batch, which is much of what they would cost alone.

  args       for each script: its name, its args, and how many of ARGV[2..] are its own
  returns    each script's result
]]
--- @include conclude

-- The last script that would have concluded does so for all of them.
local conclude_all, last_concluded = conclude, nil

local function conclude(result)
  last_concluded = result
  return result
end

local scripts = {}
--- @script gate/admit
--- @script gate/observe
--- @script gate/settle
--- @script jobs/checkpoint
--- @script jobs/claim
--- @script jobs/finish
--- @script jobs/read-results

local results, taken = {}, 1
for i, call in ipairs(args) do
  local name, own_args, blobs = unpack(call)
  local own_argv = { '' }
  for blob = 1, blobs do
    own_argv[blob + 1] = ARGV[taken + blob]
  end
  taken = taken + blobs
  results[i] = scripts[name](own_args, own_argv)
end
if last_concluded then conclude_all(last_concluded) end
return results
