--- @include events

-- Counts an attempt that goes on from a checkpoint, and the tokens that it need not pay for again. Each token counts
-- once, however often its job resumes. `record` is the job's hash.
local function count_resume(record)
  local paid = (record.input_tokens or 0) + (record.cache_write_tokens or 0) + (record.output_tokens or 0)
  local kept = paid - (record.cut_tokens or 0)
  -- A retry from files or from scratch has left the conversation behind.
  local goes_on = redis.call('LLEN', key('job', record.id, 'transcript')) > tonumber(record.conversation_at or 0)
  count(1, 'job_resumes')
  if goes_on then count(kept - (record.tokens_at_resume or 0), 'tokens_saved') end
  write(key('job', record.id), { tokens_at_resume = kept })
end
