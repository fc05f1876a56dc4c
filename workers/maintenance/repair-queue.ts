import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** So that one round costs Redis the same however many jobs are queued. */
const CLEAN_PAGES_A_ROUND = 2;

/**
 * Makes BullMQ agree with the jobs' records, which are the truth. They part if a process dies between writing a record
 * and issuing its ticket, or if someone empties the queue.
 */
export function repairQueue({ maintenance, queue, attempts, limits }: Store): MaintenanceTask {
  const positions = { queued: 0, running: 0, dead: 0, stale: 0 };

  async function sweep(state: 'queued' | 'running' | 'dead'): Promise<void> {
    for (let cleanPages = 0; cleanPages < CLEAN_PAGES_A_ROUND; ) {
      const { lost, next } = await maintenance.lostEntries(state, positions[state]);
      // An emptied queue has lost its cap too, and would start every job at once.
      if (lost.length > 0) await limits.enforce();
      await (state === 'running' ? Promise.all(lost.map((claim) => attempts.rescue(claim))) : queue.add(lost));
      positions[state] = next ?? 0;
      if (next === undefined) return;
      if (lost.length === 0) cleanPages += 1;
    }
  }

  return {
    name: 'repair-queue',
    everyMs: 2000,
    async run() {
      await sweep('running');
      await sweep('queued');
      await sweep('dead');
      positions.stale = await maintenance.pruneDeadLetters(positions.stale);
    },
  };
}
