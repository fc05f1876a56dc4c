import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Finishes the follow-on changes that a dead process left undone, such as queueing the jobs of a large stage. */
export const reconcile = ({ maintenance }: Store): MaintenanceTask => ({
  name: 'reconcile',
  intervalMs: 1000,
  run: () => maintenance.reconcile(),
});
