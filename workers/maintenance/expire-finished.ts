import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Deletes finished jobs and batches, and old events. Dead jobs never expire. */
export const expireFinished = ({ maintenance }: Store, retentionMs: number): MaintenanceTask => ({
  name: 'expire-finished',
  intervalMs: Math.max(500, Math.min(60_000, retentionMs / 2)),
  async run() {
    while (await maintenance.expire(retentionMs));
  },
});
