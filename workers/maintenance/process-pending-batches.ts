import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Finishes taking in, or cancelling, a batch that is huge, or whose API process died half-way. */
export const processPendingBatches = ({ batches }: Store): MaintenanceTask => ({
  name: 'process-pending-batches',
  everyMs: 2000,
  async run() {
    for (const id of await batches.pending()) await batches.processPending(id);
  },
});
