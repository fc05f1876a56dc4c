import type { FleetLimits } from '../../src/jobs/rates.ts';
import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Restores the limits if Redis or BullMQ has lost them. Otherwise an emptied queue would have no concurrency limit. */
export const restoreLimits = ({ limits }: Store, file: FleetLimits): MaintenanceTask => ({
  name: 'restore-limits',
  intervalMs: 2000,
  run: () => limits.publishIfAbsent(file),
});
