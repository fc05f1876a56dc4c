import { type Job, type JobsOptions, Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { LIMITS } from '../../jobs/limits.ts';
import type { JobState, Reason } from '../../jobs/states.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from '../connection.ts';
import type { LuaList } from '../scripts.ts';

/** One attempt at one job. The fence goes up whenever an attempt ends, which voids its ticket and all its writes. */
export interface Claim {
  id: string;
  fence: number;
}

/** A job's entry in BullMQ, which decides when it gets a slot, or lists it as dead. The job's record is the truth; this can be reissued. */
export type QueueEntry = Claim & ({ rank: number; delay: number; reason?: undefined } | { reason: Reason });

export interface Consumer {
  /** Whether it takes more tickets. Those in hand are not affected. */
  take(isWanted: boolean): Promise<void>;
  stop(): Promise<void>;
}

export interface JobQueue {
  /** The start of the key of every ticket for a job in this state. */
  keyPrefix(state: JobState): string;
  /** Never fails or waits long: the sweep reissues a ticket that did not get through. */
  add(entries: LuaList<QueueEntry>): Promise<void>;
  /** Removes tickets that are still waiting. One that is missed is void anyway, and is dropped when its turn comes. */
  remove(claims: LuaList<QueueEntry>): Promise<void>;
  /** Removes the entries of one page whose jobs are no longer dead, and returns where the next page starts. */
  pruneDeadLetters(from: number, count: number, isCurrent: (claim: Claim) => Promise<boolean>): Promise<number>;
  /** Frees the slots that a dead worker holds, without waiting for BullMQ to notice the stalls. */
  freeSlots(worker: string): Promise<void>;
  setCap(cap: { max_concurrent: number; paused: boolean }): Promise<void>;
  /** Hands tickets to `attempt`, each of which holds a slot until its promise settles. */
  consume(worker: string, attempt: (claim: Claim) => Promise<void>): Consumer;
  close(): Promise<void>;
}

const QUEUE = 'jobs';
/** No worker takes from it. An entry leaves when its job is retried, skipped or dropped. */
const DEAD_LETTER_QUEUE = 'dead-letters';
const PREFIX = 'sluice:bull';

const idOf = ({ id, fence }: Claim): string => `${id}-${fence}`;

function claimIn(entryId: string): Claim {
  const dash = entryId.lastIndexOf('-');
  return { id: entryId.slice(0, dash), fence: Number(entryId.slice(dash + 1)) };
}

function bullJobOf(entry: QueueEntry): [name: string, data: Claim, options: JobsOptions] {
  const [data, jobId] = [{ id: entry.id, fence: entry.fence }, idOf(entry)];
  if (entry.reason) return [entry.reason, data, { jobId }];
  // BullMQ runs lower numbers first, from 1.
  return ['attempt', data, { jobId, priority: entry.rank + 2 * LIMITS.priority + 1, delay: entry.delay }];
}

/** `connect` must give patient connections, which BullMQ needs. */
export function createJobQueue(connect: () => Redis, log: Logger): JobQueue {
  const report = (err: Error): void => {
    if (!isOutage(err) && !('syscall' in err)) log.debug({ err }, 'BullMQ reported an error');
  };
  const connection = connect();
  const open = (name: string): Queue<Claim> =>
    new Queue<Claim>(name, {
      connection,
      prefix: PREFIX,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: 1000 } },
    }).on('error', report);
  const [queue, deadLetters] = [open(QUEUE), open(DEAD_LETTER_QUEUE)];
  const queueOf = (entry: QueueEntry): Queue<Claim> => (entry.reason ? deadLetters : queue);

  const briefly = (work: Promise<unknown>): Promise<void> =>
    new Promise((resolve) => {
      const timeout = setTimeout(resolve, IMPATIENT_TIMEOUT_MS / 3);
      void work.catch(report).then(() => {
        clearTimeout(timeout);
        resolve();
      });
    });

  return {
    keyPrefix: (state) => (state === 'dead' ? deadLetters : queue).toKey(''),

    async add(entries) {
      // `addBulk` is no more atomic, and building its pipeline costs more than the few commands that it would hold.
      const adding = Object.values(entries).map((entry) => queueOf(entry).add(...bullJobOf(entry)));
      if (adding.length > 0) await briefly(Promise.all(adding));
    },

    async remove(entries) {
      const removals = Object.values(entries).map((entry) => queueOf(entry).remove(idOf(entry)));
      if (removals.length > 0) await briefly(Promise.all(removals));
    },

    async pruneDeadLetters(from, count, isCurrent) {
      // Only ids are read, because another process may remove an entry at any moment.
      const ids = await deadLetters.getRanges(['waiting'], from, from + count - 1, true);
      const stale = (await Promise.all(ids.map(async (id) => ((await isCurrent(claimIn(id))) ? [] : [id])))).flat();
      await Promise.all(stale.map((id) => deadLetters.remove(id)));
      return ids.length < count ? 0 : from + count - stale.length;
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
      return { take: (isWanted) => (isWanted ? worker.resume() : worker.pause(true)), stop: () => worker.close() };
    },

    close: () => briefly(Promise.all([queue.close(), deadLetters.close()])),
  };
}
