--- @include move

-- `draft` is the job's first fields as JSON text. Returns its ticket.
local function create_job(draft)
  local fields = cjson.decode(draft)
  local id, run_at = fields.id, fields.run_at
  fields.id, fields.run_at, fields.created_at, fields.seq = nil, nil, now, redis.call('INCR', key('seq'))
  write(key('job', id), fields)
  local is_early = run_at and run_at > now
  move(id, 'queued', { wait = is_early and { on = 'schedule', wake_at = run_at } or { on = 'slot' } })
  return ticket_for(id)
end
