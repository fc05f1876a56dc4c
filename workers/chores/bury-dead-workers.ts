import type { Store } from '../../src/store/store.ts';
import type { Chore } from './chore.ts';

/** Requeues the jobs of workers whose lease has run out. */
export const buryDeadWorkers = ({ workers }: Store): Chore => ({
  name: 'bury-dead-workers',
  everyMs: 500,
  async run() {
    for (const worker of await workers.expired()) await workers.bury(worker, { unlessAlive: true });
  },
});
