import type { MaintenanceTask } from './task.ts';

/** Starts the publications that were requested or interrupted, and reads the states of their pull requests. Only the API runs it. */
export const runPublications = (publisher: { startDue(): Promise<void> }): MaintenanceTask => ({
  name: 'run-publications',
  intervalMs: 250,
  run: () => publisher.startDue(),
});
