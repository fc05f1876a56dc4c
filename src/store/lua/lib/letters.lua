-- Dead letters are the dead jobs that a retry could bring back: children are left out. They stand in order of death.

local function letter_indexes(job, reason)
  local indexes = {}
  for _, owner in ipairs({ 'all', job.batch_id }) do
    indexes[#indexes + 1], indexes[#indexes + 2] = key('letters', owner, 'all'), key('letters', owner, reason)
  end
  return indexes
end

local function file_letter(job)
  local errors = cjson.decode(redis.call('HGET', key('job', job.id), 'errors'))
  local reason, serial = errors[#errors].reason, redis.call('INCR', key('seq'))
  write(key('job', job.id), { letter = reason })
  for _, index in ipairs(letter_indexes(job, reason)) do
    redis.call('ZADD', index, serial, job.id)
  end
end

local function remove_letter(job)
  write(key('job', job.id), { letter = false })
  for _, index in ipairs(letter_indexes(job, job.letter)) do
    redis.call('ZREM', index, job.id)
  end
end
