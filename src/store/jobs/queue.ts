import { type Job, type JobsOptions, Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { LIMITS } from '../../jobs/limits.ts';
import { rank } from '../../jobs/rank.ts';
import type { JobState, Reason } from '../../jobs/states.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from '../connection.ts';
import type { LuaList } from '../scripts.ts';

/**
 * A job's id with its fence at one moment. The fence goes up whenever the job enters a state other than `running`, which
 * invalidates the old queue entry and the old attempt's writes.
 */
export interface FencedJobId {
  id: string;
  fence: number;
}

/**
 * This is a job's entry in BullMQ, which decides when the job gets a slot or lists it as dead. The job's record is the
 * source of truth, so a lost entry can be added again.
 */
export type QueueEntry = FencedJobId & ({ rank: number; delay: number; reason?: undefined } | { reason: Reason });

export interface Consumer {
  /** Starts or stops taking new entries. Running attempts are not affected. */
  take(isWanted: boolean): Promise<void>;
  stop(): Promise<void>;
}

export interface JobQueue {
  /** Returns the prefix of the Redis keys of the entries for jobs in this state. */
  keyPrefix(state: JobState): string;
  /** Adds entries. It never fails or waits long, because a maintenance task adds any entry that was lost. */
  add(entries: LuaList<QueueEntry>): Promise<void>;
  /** Removes entries that are still waiting. An entry that is missed is out of date, so its claim will be refused. */
  remove(entries: LuaList<QueueEntry>): Promise<void>;
  /** Removes the entries of one page whose jobs are no longer dead. Returns where the next page starts. */
  pruneDeadLetters(from: number, count: number, isCurrent: (claim: FencedJobId) => Promise<boolean>): Promise<number>;
  /** Frees a dead worker's slots, without waiting for BullMQ to detect that its entries have stalled. */
  freeSlots(worker: string): Promise<void>;
  setCap(cap: { max_concurrent: number; paused: boolean }): Promise<void>;
  /** Calls `attempt` for each entry. An entry holds a slot until that promise settles. */
  consume(worker: string, attempt: (claim: FencedJobId) => Promise<void>): Consumer;
  close(): Promise<void>;
}

const QUEUE = 'jobs';
/** No worker consumes this queue. An entry is removed when its job is retried, skipped or dropped. */
const DEAD_LETTER_QUEUE = 'dead-letters';
const PREFIX = 'sluice:bull';

const entryIdOf = ({ id, fence }: FencedJobId): string => `${id}-${fence}`;

function parseEntryId(entryId: string): FencedJobId {
  const dash = entryId.lastIndexOf('-');
  return { id: entryId.slice(0, dash), fence: Number(entryId.slice(dash + 1)) };
}

function bullJobOf(entry: QueueEntry): [name: string, data: FencedJobId, options: JobsOptions] {
  const [data, jobId] = [{ id: entry.id, fence: entry.fence }, entryIdOf(entry)];
  if (entry.reason) return [entry.reason, data, { jobId }];
  // BullMQ runs lower priorities first, and its lowest is 1.
  return ['attempt', data, { jobId, priority: entry.rank - rank(LIMITS.priority, true) + 1, delay: entry.delay }];
}

/** `connect` must return connections that wait out an outage, because BullMQ requires that. */
export function createJobQueue(connect: () => Redis, log: Logger): JobQueue {
  const logError = (err: Error): void => {
    if (!isOutage(err) && !('syscall' in err)) log.debug({ err }, 'BullMQ reported an error');
  };
  const connection = connect();
  const open = (name: string): Queue<FencedJobId> =>
    new Queue<FencedJobId>(name, {
      connection,
      prefix: PREFIX,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: 1000 } },
    }).on('error', logError);
  const [queue, deadLetters] = [open(QUEUE), open(DEAD_LETTER_QUEUE)];
  const queueOf = (entry: QueueEntry): Queue<FencedJobId> => (entry.reason ? deadLetters : queue);

  const waitBriefly = (work: Promise<unknown>): Promise<void> =>
    new Promise((resolve) => {
      const timeout = setTimeout(resolve, IMPATIENT_TIMEOUT_MS / 3);
      void work.catch(logError).then(() => {
        clearTimeout(timeout);
        resolve();
      });
    });

  return {
    keyPrefix: (state) => (state === 'dead' ? deadLetters : queue).toKey(''),

    async add(entries) {
      // `addBulk` would not be more atomic, and building its pipeline costs more than sending these few commands.
      const adding = Object.values(entries).map((entry) => queueOf(entry).add(...bullJobOf(entry)));
      if (adding.length > 0) await waitBriefly(Promise.all(adding));
    },

    async remove(entries) {
      const removals = Object.values(entries).map((entry) => queueOf(entry).remove(entryIdOf(entry)));
      if (removals.length > 0) await waitBriefly(Promise.all(removals));
    },

    async pruneDeadLetters(from, count, isCurrent) {
      // Only the ids are read, because another process may remove an entry at any moment.
      const ids = await deadLetters.getRanges(['waiting'], from, from + count - 1, true);
      const stale = (
        await Promise.all(ids.map(async (id) => ((await isCurrent(parseEntryId(id))) ? [] : [id])))
      ).flat();
      await Promise.all(stale.map((id) => deadLetters.remove(id)));
      return ids.length < count ? 0 : from + count - stale.length;
    },

    async freeSlots(worker) {
      const held = (await queue.getActive()).filter((entry) => entry.processedBy === worker);
      const requeue = async (entry: Job): Promise<void> => {
        // Both values are read atomically, because another process may have freed the slot and a new worker may hold
        // the lock.
        const key = queue.toKey(entry.id ?? '');
        const [[, holder] = [], [, token] = []] =
          (await connection.multi().hget(key, 'pb').get(`${key}:lock`).exec()) ?? [];
        if (holder === worker && typeof token === 'string') await entry.moveToWait(token).catch(logError);
      };
      await Promise.all(held.map(requeue));
    },

    async setCap({ max_concurrent, paused }) {
      // Each resume adds to a stream that BullMQ trims only when jobs finish, so an idle fleet must not repeat it.
      const [cap, isPaused] = await Promise.all([queue.getGlobalConcurrency(), queue.isPaused()]);
      if (cap === max_concurrent && isPaused === paused) return;
      await queue.setGlobalConcurrency(max_concurrent);
      // Resuming also wakes the idle workers, so that a raised cap is used at once.
      await (paused ? queue.pause() : queue.resume());
    },

    consume(name, attempt) {
      const worker = new Worker<FencedJobId>(QUEUE, (entry) => attempt(entry.data), {
        connection: connect(),
        prefix: PREFIX,
        name,
        // The queue's global concurrency is the only cap.
        concurrency: Number.MAX_SAFE_INTEGER,
        // This is longer than a worker's lease, so that a job is rescued before its slot goes to another job.
        lockDuration: 12_000,
        lockRenewTime: 2000,
        stalledInterval: 1000,
        // BullMQ must never fail a stalled entry, because the job's own record counts the crashes.
        maxStalledCount: Number.MAX_SAFE_INTEGER,
        // No event signals a slot that a stopping or dead worker frees, so idle workers poll this often.
        drainDelay: 0.25,
        runRetryDelay: 500,
      }).on('error', logError);
      return { take: (isWanted) => (isWanted ? worker.resume() : worker.pause(true)), stop: () => worker.close() };
    },

    close: () => waitBriefly(Promise.all([queue.close(), deadLetters.close()])),
  };
}
