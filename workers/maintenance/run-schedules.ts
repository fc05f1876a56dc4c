import type { MaintenanceTask } from './task.ts';

/** Runs the schedules that are due: submits their batches and retries dead jobs. Only the API runs it, as it needs the planner. */
export const runSchedules = (scheduler: { tick(): Promise<void> }): MaintenanceTask => ({
  name: 'run-schedules',
  intervalMs: 250,
  run: () => scheduler.tick(),
});
