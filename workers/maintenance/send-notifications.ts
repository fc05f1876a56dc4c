import type { MaintenanceTask } from './task.ts';

/** Sends one receiver's messages, at most one a second. Each receiver has its own task, so a slow one delays no other. */
export const sendNotifications = (notifier: { tick(): Promise<void> }): MaintenanceTask => ({
  name: 'send-notifications',
  intervalMs: 1000,
  run: () => notifier.tick(),
});
