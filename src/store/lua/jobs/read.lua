--[[
  Reads a job or a batch.

  args     id
  returns  { record }, or {} if there is none
]]
--- @include jobs/records

return { record = records.job_or_batch(args.id) }
