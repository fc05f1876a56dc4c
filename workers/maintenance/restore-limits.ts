import type { FleetLimits } from '../../src/jobs/rates.ts';
import type { Store } from '../../src/store/store.ts';
import type { MaintenanceTask } from './task.ts';

/** Puts the limits back if Redis or BullMQ has lost them. Without this, an emptied queue would have no cap. */
export const restoreLimits = ({ limits }: Store, file: FleetLimits): MaintenanceTask => ({
  name: 'restore-limits',
  everyMs: 2000,
  run: () => limits.publishIfAbsent(file),
});
