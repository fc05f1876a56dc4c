import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { LIMITS } from '../jobs/limits.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from './connection.ts';
import type { LuaList } from './scripts.ts';

/** One attempt at one job. The fence goes up whenever an attempt ends, which voids its ticket and all its writes. */
export interface Claim {
  id: string;
  fence: number;
}

/** A job's entry in BullMQ, which decides when it gets a slot. The job's record is the truth; this can be reissued. */
export interface Ticket extends Claim {
  rank: number;
  delay: number;
}

export interface Tickets {
  /** The start of every ticket's key in Redis. */
  readonly keyPrefix: string;
  /** Never fails or waits long: the sweep reissues a ticket that did not get through. */
  issue(tickets: LuaList<Ticket>): Promise<void>;
  /** Removes tickets that are still waiting. One that is missed is void anyway, and is dropped when its turn comes. */
  withdraw(claims: LuaList<Claim>): Promise<void>;
  /** Frees the slots that a dead worker holds, without waiting for BullMQ to notice the stalls. */
  freeSlots(worker: string): Promise<void>;
  setCap(cap: { max_concurrent: number; paused: boolean }): Promise<void>;
  /** Hands tickets to `attempt`, each of which holds a slot until its promise settles. */
  consume(worker: string, attempt: (claim: Claim) => Promise<void>): { stop(): Promise<void> };
  close(): Promise<void>;
}

const QUEUE = 'jobs';
const PREFIX = 'sluice:bull';

const idOf = ({ id, fence }: Claim): string => `${id}-${fence}`;

/** `connect` must give patient connections, which BullMQ needs. */
export function createTickets(connect: () => Redis, log: Logger): Tickets {
  const report = (err: Error): void => {
    if (!isOutage(err) && !('syscall' in err)) log.debug({ err }, 'BullMQ reported an error');
  };
  const connection = connect();
  const queue = new Queue<Claim>(QUEUE, {
    connection,
    prefix: PREFIX,
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    streams: { events: { maxLen: 1000 } },
  }).on('error', report);

  async function briefly(work: Promise<unknown>): Promise<void> {
    const done = new AbortController();
    const timeout = sleep(IMPATIENT_TIMEOUT_MS / 3, undefined, { signal: done.signal });
    await Promise.race([work.catch(report), timeout]).finally(() => done.abort());
  }

  return {
    keyPrefix: queue.toKey(''),

    async issue(tickets) {
      const entries = Object.values(tickets).map(({ id, fence, rank, delay }) => ({
        name: 'attempt',
        data: { id, fence },
        // BullMQ runs lower numbers first, from 1.
        opts: { jobId: idOf({ id, fence }), priority: rank + 2 * LIMITS.priority + 1, delay },
      }));
      if (entries.length > 0) await briefly(queue.addBulk(entries));
    },

    async withdraw(claims) {
      const removals = Object.values(claims).map((claim) => queue.remove(idOf(claim)));
      if (removals.length > 0) await briefly(Promise.all(removals));
    },

    async freeSlots(worker) {
      const held = (await queue.getActive()).filter((entry) => entry.processedBy === worker);
      const requeue = async (entry: Job): Promise<void> => {
        // Read as one, because another rescuer may have been quicker and the lock may be a new owner's by now.
        const key = queue.toKey(entry.id ?? '');
        const [[, holder] = [], [, token] = []] =
          (await connection.multi().hget(key, 'pb').get(`${key}:lock`).exec()) ?? [];
        if (holder === worker && typeof token === 'string') await entry.moveToWait(token).catch(report);
      };
      await Promise.all(held.map(requeue));
    },

    async setCap({ max_concurrent, paused }) {
      // Each resume adds to a stream that BullMQ trims only as jobs finish, so an idle fleet must not repeat it.
      const [cap, isPaused] = await Promise.all([queue.getGlobalConcurrency(), queue.isPaused()]);
      if (cap === max_concurrent && isPaused === paused) return;
      await queue.setGlobalConcurrency(max_concurrent);
      // Resuming also wakes the idle workers, so that a raised cap is used at once.
      await (paused ? queue.pause() : queue.resume());
    },

    consume(name, attempt) {
      const worker = new Worker<Claim>(QUEUE, (entry) => attempt(entry.data), {
        connection: connect(),
        prefix: PREFIX,
        name,
        // The global cap is the only one.
        concurrency: Number.MAX_SAFE_INTEGER,
        // Longer than a worker's lease, so that a job is marked as rescued before its slot goes to another.
        lockDuration: 12_000,
        lockRenewTime: 2000,
        stalledInterval: 1000,
        // A ticket must always reach `attempt`. The job's record counts the crashes.
        maxStalledCount: Number.MAX_SAFE_INTEGER,
        // A slot that a stopping or dead worker frees wakes nobody, so idle workers look this often.
        drainDelay: 0.25,
        runRetryDelay: 500,
      }).on('error', report);
      return { stop: () => worker.close() };
    },

    close: () => briefly(queue.close()),
  };
}
