import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/**
 * Frees disk space after finished jobs expire. Redis rewrites its append-only file only when the file has doubled, so it
 * would never shrink. This runs only for the embedded server; an operator tunes their own.
 */
export const compactLog = ({ maintenance }: Store, retentionMs: number): MaintenanceTask => ({
  name: 'compact-log',
  intervalMs: Math.max(1000, Math.min(60_000, retentionMs / 2)),
  run: () => maintenance.compactLog(),
});
