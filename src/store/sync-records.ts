import type { Sync } from '../jobs/sync.ts';

/** Reads a batch's `sync` from its hash. lua/lib/scheduling/syncs.lua explains the fields. */
export function syncIn(record: Partial<Record<string, string>>): Sync | undefined {
  const { sync_state: state, sync_to: to, sync_base, sync_error, cancelled } = record;
  if (!state || !to) return undefined;
  return {
    state: cancelled && state !== 'done' ? 'cancelled' : (state as Sync['state']),
    to,
    base_commit: sync_base ?? null,
    error: sync_error ? (JSON.parse(sync_error) as { message: string }).message : null,
  };
}
