import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Records the usage history that the dashboard plots. The interval must be below the plots' shortest step. */
export const sampleHistory = ({ history }: Store): MaintenanceTask => ({
  name: 'sample-history',
  intervalMs: 1000,
  run: () => history.sample(),
});
