import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Finishes the knock-on effects of a change whose process died part-way, such as opening a large stage. */
export const reconcile = ({ maintenance }: Store): MaintenanceTask => ({
  name: 'reconcile',
  everyMs: 1000,
  run: () => maintenance.reconcile(),
});
