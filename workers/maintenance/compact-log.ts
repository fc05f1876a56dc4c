import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/**
 * Gives disk back once finished work has expired. Redis rewrites its append-only file only when that has doubled, so
 * it would stay at its largest. This is for the embedded server: any other is its operator's to tune.
 */
export const compactLog = ({ maintenance }: Store, retentionMs: number): MaintenanceTask => ({
  name: 'compact-log',
  everyMs: Math.max(1000, Math.min(60_000, retentionMs / 2)),
  run: () => maintenance.compactLog(),
});
