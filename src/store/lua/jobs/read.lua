--[[
  args     id, states
  returns  { record } of a job or a batch, or {}
]]
--- @include records

return { record = record(args.id) }
