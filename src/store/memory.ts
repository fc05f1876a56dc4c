import type { Redis } from 'ioredis';
import type { NewJob } from './jobs/new-jobs.ts';

/** Redis is too full to take more work. */
export class RedisFullError extends Error {}

/** The rest is kept for the checkpoints of jobs that were accepted. */
const FULL_SHARE = 0.8;
/** Roughly, a record with its indexes and events. */
const BYTES_A_JOB = 2500;

const mebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

async function figuresOf(redis: Redis, section: string): Promise<(field: string) => number> {
  const info = await redis.info(section);
  return (field) => Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(info)?.[1] ?? 0);
}

/** A rewritten file is about as large as the data is in memory, so this much is mostly history. */
const STALE_LOG_FACTOR = 3;

export async function compactLog(redis: Redis): Promise<void> {
  const [memory, disk] = await Promise.all([figuresOf(redis, 'memory'), figuresOf(redis, 'persistence')]);
  const isRewriting = disk('aof_rewrite_in_progress') + disk('aof_rewrite_scheduled') > 0;
  if (!isRewriting && disk('aof_current_size') > STALE_LOG_FACTOR * memory('used_memory')) await redis.bgrewriteaof();
}

/** Throws `OutOfRoom` if these jobs would take Redis near its `maxmemory`, or with none, near its machine's memory. */
export async function requireMemory(redis: Redis, newJobs: NewJob[]): Promise<void> {
  const bytes = await figuresOf(redis, 'memory');
  // Redis leaves the buffers for its log and its replicas out of what it holds against the limit.
  const used = bytes('used_memory') - bytes('mem_not_counted_for_evict');
  const most = bytes('maxmemory') || bytes('total_system_memory');
  if (most === 0) return;
  // A prompt is kept once in the job's record, and once more in its transcript.
  const needed = newJobs.reduce((sum, { spec }) => sum + BYTES_A_JOB + 2 * Buffer.byteLength(JSON.stringify(spec)), 0);
  if (used + needed <= most * FULL_SHARE) return;
  throw new RedisFullError(
    `Redis is near its memory limit: it uses ${mebibytes(used)} of ${mebibytes(most)}, this needs about ${mebibytes(needed)}, and ` +
      'a fifth is kept so that running jobs can save their work. Give it more (maxmemory), or lower retention_days so that finished work is deleted sooner.',
  );
}
