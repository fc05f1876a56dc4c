import { type Config, retentionMs } from '../../src/config/config.ts';
import { fleetLimitsOf } from '../../src/config/fleet.ts';
import type { Store } from '../../src/store/store.ts';
import { expireFinished } from './expire-finished.ts';
import { processPendingBatches } from './process-pending-batches.ts';
import { reapDeadWorkers } from './reap-dead-workers.ts';
import { reconcile } from './reconcile.ts';
import { repairQueue } from './repair-queue.ts';
import { restoreLimits } from './restore-limits.ts';
import { sampleHistory } from './sample-history.ts';
import type { MaintenanceTask } from './task.ts';

/** The tasks that keep the data in Redis consistent. The API runs them too, so they continue when no worker is left. */
export const fleetTasks = (store: Store, config: Config): MaintenanceTask[] => [
  reapDeadWorkers(store),
  restoreLimits(store, fleetLimitsOf(config)),
  repairQueue(store),
  processPendingBatches(store),
  reconcile(store),
  sampleHistory(store),
  expireFinished(store, retentionMs(config)),
];
