import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** A run stops after this many pages with nothing lost, so its cost does not grow with the queue. */
const CLEAN_PAGES_PER_RUN = 2;

/**
 * Makes BullMQ agree with the job records, which are the source of truth. The two can differ if a process dies between
 * writing a record and adding its queue entry, or if someone empties the queue.
 */
export function repairQueue({ maintenance, queue, attempts, limits }: Store): MaintenanceTask {
  const positions = { queued: 0, running: 0, dead: 0, stale: 0 };

  async function sweep(state: 'queued' | 'running' | 'dead'): Promise<void> {
    for (let cleanPages = 0; cleanPages < CLEAN_PAGES_PER_RUN; ) {
      const { lost, next } = await maintenance.lostEntries(state, positions[state]);
      // An emptied queue has lost its concurrency limit too, and would start every job at once.
      if (lost.length > 0) await limits.enforce();
      await (state === 'running' ? Promise.all(lost.map((claim) => attempts.rescue(claim))) : queue.add(lost));
      positions[state] = next ?? 0;
      if (next === undefined) return;
      if (lost.length === 0) cleanPages += 1;
    }
  }

  return {
    name: 'repair-queue',
    intervalMs: 2000,
    async run() {
      await sweep('running');
      await sweep('queued');
      await sweep('dead');
      positions.stale = await maintenance.pruneDeadLetters(positions.stale);
    },
  };
}
