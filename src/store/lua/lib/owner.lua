-- The named fields of a job, but only for the attempt that owns it: every write on a worker's behalf starts here.
local function owned(id, fence, ...)
  local job = read(key('job', id), 'state', 'fence', ...)
  if job.state == 'running' and tonumber(job.fence) == fence then return job end
end
