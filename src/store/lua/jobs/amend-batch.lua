--[[
  args     id, fields (false removes one), paused (true or false, if it is to change), recheck
  returns  {}, concluded
]]
--- @include conclude

local batch = load_batch(args.id)
if not batch then return conclude({}) end
write(key('batch', args.id), args.fields)

if args.paused and batch.paused ~= 'user' then pause_batch(args.id, 'user') end
if args.paused == false then
  -- Whoever resumes a batch that paused itself has seen how it began.
  write(key('batch', args.id), { paused = false, starts_left = false, proven = batch.paused == 'deaths' and 1 or nil })
  redis.call('DEL', key('batch', args.id, 'canaries'))
  if batch.paused then emit('batch.resumed', nil, args.id) end
end
if args.recheck and batch.check_error then write(key('batch', args.id), { checked = false }) end

touched_batches[args.id] = true
return conclude({})
