--[[
  Makes landed jobs name the commits that now hold their work, after Sluice has landed it again or someone has rebased it.

  args     id (of the batch), replacements: each { job_id, from, to }
           is_restored: work is back on the branch, so final_verify must run again
  returns  the queue changes
]]
--- @include jobs/follow-up

for _, replacement in ipairs(args.replacements) do
  local fields = jobs.read(replacement.job_id, 'commits', 'result', 'landed')
  for name, text in pairs(fields) do
    fields[name] = text:gsub('"' .. replacement.from .. '"', '"' .. replacement.to .. '"')
  end
  jobs.write(replacement.job_id, fields)
end
if args.is_restored and batches.load(args.id) then
  redis.call('HINCRBY', keys.batch(args.id), 'changes', 1)
  changes.dirty_batches[args.id] = true
end
return follow_up.flush({})
