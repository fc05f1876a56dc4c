import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { JobQueue } from './jobs/queue.ts';
import type { FollowUp } from './jobs/queue-changes.ts';
import type { RunScript } from './scripts.ts';

/** Every part of the store is built from this. */
export interface StoreContext {
  redis: Redis;
  run: RunScript;
  /** Runs a script that changes jobs' states, and then calls `followUp` with its reply. */
  change: RunScript;
  followUp: FollowUp;
  queue: JobQueue;
  /** Opens another connection, which waits out outages and closes with the store. */
  connect: () => Redis;
  log: Logger;
}
