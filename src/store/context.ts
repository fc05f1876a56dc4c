import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { JobQueue } from './jobs/queue.ts';
import type { FollowUp } from './jobs/queue-changes.ts';
import type { RunScript } from './scripts.ts';

/** What each part of the store is built from. */
export interface StoreContext {
  redis: Redis;
  run: RunScript;
  /** For a script that moves jobs: `run`, and then `followUp`. */
  change: RunScript;
  followUp: FollowUp;
  queue: JobQueue;
  /** Opens a further, patient connection, which closes with the store. */
  connect: () => Redis;
  log: Logger;
}
