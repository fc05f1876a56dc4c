import type { Redis } from 'ioredis';
import type { NewJob } from './jobs/new-jobs.ts';

/** Redis is too full to accept more work. */
export class RedisFullError extends Error {}

/** Submissions may fill this share of memory. The rest is kept for the checkpoints of accepted jobs. */
const MAX_MEMORY_SHARE = 0.8;
/** A job's record, index entries and events take about this much. */
const BYTES_PER_JOB = 2500;
/** A dependency is a member of two sets. */
const BYTES_PER_DEPENDENCY = 150;

const mebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

async function readInfo(redis: Redis, section: string): Promise<(field: string) => number> {
  const info = await redis.info(section);
  return (field) => Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(info)?.[1] ?? 0);
}

/**
 * A rewritten append-only file is about as large as the data in memory, so a file this much larger is mostly history.
 */
const REWRITE_FACTOR = 3;

export async function compactLog(redis: Redis): Promise<void> {
  const [memory, disk] = await Promise.all([readInfo(redis, 'memory'), readInfo(redis, 'persistence')]);
  const isRewriting = disk('aof_rewrite_in_progress') + disk('aof_rewrite_scheduled') > 0;
  if (!isRewriting && disk('aof_current_size') > REWRITE_FACTOR * memory('used_memory')) await redis.bgrewriteaof();
}

/**
 * Throws `RedisFullError` if these jobs would bring Redis close to its `maxmemory`, or to its machine's memory if that
 * is not set.
 */
export async function requireMemory(redis: Redis, newJobs: NewJob[]): Promise<void> {
  const bytes = await readInfo(redis, 'memory');
  // Redis does not count its append-only and replication buffers against the limit.
  const used = bytes('used_memory') - bytes('mem_not_counted_for_evict');
  const limit = bytes('maxmemory') || bytes('total_system_memory');
  if (limit === 0) return;
  // A prompt is stored twice: in the job's record and in its transcript.
  const needed = newJobs.reduce(
    (sum, { spec }) =>
      sum +
      BYTES_PER_JOB +
      BYTES_PER_DEPENDENCY * (spec.depends_on?.length ?? 0) +
      2 * Buffer.byteLength(JSON.stringify(spec)),
    0,
  );
  if (used + needed <= limit * MAX_MEMORY_SHARE) return;
  throw new RedisFullError(
    `Redis is near its memory limit: it uses ${mebibytes(used)} of ${mebibytes(limit)}, this submission needs about ${mebibytes(needed)}, and ` +
      'a fifth is kept so that running jobs can save their work. Raise maxmemory, or lower retention_days so that finished work is deleted sooner.',
  );
}
