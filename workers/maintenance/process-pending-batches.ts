import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Finishes creating or cancelling the jobs of a batch that is very large, or whose API process died part-way. */
export const processPendingBatches = ({ batches }: Store): MaintenanceTask => ({
  name: 'process-pending-batches',
  intervalMs: 2000,
  async run() {
    for (const id of await batches.pending()) await batches.processPending(id);
  },
});
