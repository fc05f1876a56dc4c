import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isOutage } from '../../src/store/connection.ts';

/** Periodic background work. Every task is safe to run in many processes at once, so no leader is elected. */
export interface MaintenanceTask {
  name: string;
  intervalMs: number;
  run(): Promise<void>;
}

/** Runs each task now, and again `intervalMs` after each run, until `signal` is aborted. */
export function startMaintenance(tasks: MaintenanceTask[], log: Logger, signal: AbortSignal): void {
  async function repeat(task: MaintenanceTask): Promise<void> {
    do {
      await task.run().catch((err: unknown) => {
        if (!signal.aborted && !isOutage(err)) log.error({ err, task: task.name }, 'A maintenance task failed');
      });
    } while (await sleep(task.intervalMs, true, { signal }).catch(() => false));
  }
  // Every task's sleep listens to the signal, and Node warns of a leak above ten listeners.
  setMaxListeners(0, signal);
  for (const task of tasks) void repeat(task);
}
