import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isOutage } from '../../src/store/connection.ts';

/** Background work. Every chore is safe to run in any number of processes at once, so none needs a leader. */
export interface Chore {
  name: string;
  everyMs: number;
  run(): Promise<void>;
}

/** Runs each chore now, and again after every pause, until `signal` is aborted. */
export function startChores(chores: Chore[], log: Logger, signal: AbortSignal): void {
  async function repeat(chore: Chore): Promise<void> {
    do {
      await chore.run().catch((err: unknown) => {
        if (!signal.aborted && !isOutage(err)) log.error({ err, chore: chore.name }, 'A chore failed');
      });
    } while (await sleep(chore.everyMs, true, { signal }).catch(() => false));
  }
  // Each pause listens to it, and Node takes more than ten listeners for a leak.
  setMaxListeners(0, signal);
  for (const chore of chores) void repeat(chore);
}
