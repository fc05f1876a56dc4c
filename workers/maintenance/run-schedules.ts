import type { MaintenanceTask } from './task.ts';

/** Opens windows that are due, submits their batches, and retries dead jobs as their caps allow. Only the API can plan. */
export const runSchedules = (scheduler: { tick(): Promise<void> }): MaintenanceTask => ({
  name: 'run-schedules',
  everyMs: 250,
  run: () => scheduler.tick(),
});
