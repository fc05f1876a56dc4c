import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Requeues the jobs of workers whose lease has expired. */
export const reapDeadWorkers = ({ workers }: Store): MaintenanceTask => ({
  name: 'reap-dead-workers',
  intervalMs: 500,
  async run() {
    for (const worker of await workers.expired()) await workers.reap(worker, { unlessAlive: true });
  },
});
