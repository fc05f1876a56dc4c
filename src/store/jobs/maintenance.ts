import { type JobState, REASONS, type Reason, WAITS, type Wait } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import type { Budget, PoolState } from '../gate/calls.ts';
import { key } from '../keys.ts';
import { compactLog } from '../memory.ts';
import type { LuaList } from '../scripts.ts';
import type { QueueEntry } from './queue.ts';

type ByUnit = Record<Budget['unit'], number>;

/** The header of lua/views/read-metrics.lua explains each field. */
export interface MetricsSnapshot {
  jobs: Record<JobState, number>;
  waiting: Record<Wait, number>;
  workers: number;
  dead_letters: { size: number; by_reason: Record<Reason, number>; oldest_ms: number };
  pools: LuaList<PoolState>;
  spent_today: ByUnit;
  batch_shares: ByUnit;
  stopped: Record<string, string>;
  counters: Record<string, string>;
  histograms: Record<string, string>;
  bounds_ms: number[];
  limits?: string;
}

/** Provides the steps that the maintenance tasks run. */
export interface Maintenance {
  /** Checks one page of the jobs in `state`, and returns the BullMQ entries that are missing. */
  lostEntries(
    state: 'queued' | 'running' | 'dead',
    after: number,
  ): Promise<{ lost: QueueEntry[]; next: number | undefined }>;
  releaseWaitQueues(intervalMs: number): Promise<void>;
  reconcile(): Promise<void>;
  /** Removes stale entries from one page of the dead-letter queue. Returns where the next page starts. */
  pruneDeadLetters(from: number): Promise<number>;
  /** Returns whether there may be more to delete. */
  expire(retentionMs: number): Promise<boolean>;
  /** Has Redis rewrite its append-only file if the file is much larger than the data. */
  compactLog(): Promise<void>;
  readMetrics(day: string): Promise<MetricsSnapshot>;
  /** Reserves metric labels for these models, so that they get their own however many other names are used first. */
  reserveModelLabels(models: string[]): Promise<void>;
}

export function createMaintenance({ redis, run, change, followUp, queue }: StoreContext): Maintenance {
  return {
    async lostEntries(state, after) {
      const args = { state, after, limit: 1000, entry_prefix: queue.keyPrefix(state) };
      const { lost, last } = await run<{ lost: LuaList<QueueEntry>; last?: number }>('jobs/find-lost-entries', args);
      return { lost: Object.values(lost), next: last };
    },

    releaseWaitQueues: (interval) => change('jobs/release-wait-queues', { interval, max_release_size: 256 }),
    pruneDeadLetters: (from) =>
      queue.pruneDeadLetters(
        from,
        200,
        async ({ id, fence }) => Number(await redis.hget(key('job', id), 'fence')) === fence,
      ),
    reconcile: () => followUp({ more: true }),
    expire: (retentionMs) => run('jobs/expire', { retention: Math.ceil(retentionMs), limit: 250 }),
    compactLog: () => compactLog(redis),
    readMetrics: (day) => run('views/read-metrics', { day, waits: WAITS, reasons: REASONS }),
    async reserveModelLabels(models) {
      if (models.length > 0) await redis.sadd(key('counters', 'models'), models);
    },
  };
}
