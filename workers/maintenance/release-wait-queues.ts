import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

const INTERVAL_MS = 100;

/** Queues the jobs that have finished waiting for a provider, a rate limit or the next day's budget. */
export const releaseWaitQueues = ({ maintenance }: Store): MaintenanceTask => ({
  name: 'release-wait-queues',
  intervalMs: INTERVAL_MS,
  run: () => maintenance.releaseWaitQueues(INTERVAL_MS),
});
