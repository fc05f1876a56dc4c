/**
 * Returns the name of one of Sluice's keys. docs/internals/storage.md lists them, and lua/lib/core/keys.lua builds them
 * for Lua.
 */
export const key = (...parts: string[]): string => `sluice:${parts.join(':')}`;

// The stored names below differ from the code's names. They are part of the storage format, so they cannot change.

export const BATCHES_IN_PROGRESS_KEY = key('batches', 'unfolding');
export const deadLettersKey = (owner: string, reason: string): string => key('letters', owner, reason);
export const submissionKey = (id: string): string => key('intake', id);

/** Maps the code's name for a field of a job's hash to its stored name. The Lua scripts get this table too. */
export const STORED_JOB_FIELDS = {
  branch_digest: 'domain',
  cancel_requested: 'doomed',
  claim_token: 'claim',
  dead_reason: 'letter',
  is_final_verify: 'system',
  pending_failure: 'verdict',
  reported_status: 'told',
  result_unrecorded: 'owes_verdict',
  route_key: 'lane',
  scope_lock_status: 'claimed',
  scope_locks: 'claims',
  state_history: 'trail',
  wait_queues: 'rooms',
  wait_set: 'held',
} as const;
