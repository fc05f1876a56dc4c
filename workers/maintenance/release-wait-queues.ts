import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

const EVERY_MS = 100;

/** Gives tickets to jobs that were waiting for a provider, a rate limit or the next day's budget. */
export const releaseWaitQueues = ({ maintenance }: Store): MaintenanceTask => ({
  name: 'release-wait-queues',
  everyMs: EVERY_MS,
  run: () => maintenance.releaseWaitQueues(EVERY_MS),
});
