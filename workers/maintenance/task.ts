import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isOutage } from '../../src/store/connection.ts';

/** Background work. Every chore is safe to run in any number of processes at once, so none needs a leader. */
export interface MaintenanceTask {
  name: string;
  everyMs: number;
  run(): Promise<void>;
}

/** Runs each chore now, and again after every pause, until `signal` is aborted. */
export function startMaintenance(tasks: MaintenanceTask[], log: Logger, signal: AbortSignal): void {
  async function repeat(task: MaintenanceTask): Promise<void> {
    do {
      await task.run().catch((err: unknown) => {
        if (!signal.aborted && !isOutage(err)) log.error({ err, task: task.name }, 'A chore failed');
      });
    } while (await sleep(task.everyMs, true, { signal }).catch(() => false));
  }
  // Each pause listens to it, and Node takes more than ten listeners for a leak.
  setMaxListeners(0, signal);
  for (const task of tasks) void repeat(task);
}
