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
  if batch.paused == 'deaths' then write(key('batch', args.id), { proven = 1 }) end
  if is_canary_over(batch) then
    write(key('batch', args.id), { starts_left = false })
    redis.call('DEL', key('batch', args.id, 'canaries'))
  end
  resume_batch(batch)
end
if args.recheck and batch.check_error then write(key('batch', args.id), { checked = false }) end

touched_batches[args.id] = true
return conclude({})
