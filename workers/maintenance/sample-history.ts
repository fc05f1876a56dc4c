import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Keeps the history that the dashboard plots. It must run more often than the shortest step. */
export const sampleHistory = ({ history }: Store): MaintenanceTask => ({
  name: 'sample-history',
  everyMs: 1000,
  run: () => history.sample(),
});
