import type { Batch, Job } from '../../jobs/job.ts';
import type { Wait } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { readRecord } from '../pages.ts';
import { type BatchRecord, type JobRecord, toBatch, toJob } from '../records.ts';
import type { LuaList } from '../scripts.ts';

/** Finds the work that has stopped without succeeding. */
export interface StoppedWork {
  /** Returns the newest `limit` batches that are paused, incomplete, held up or not published, and how many there are. */
  batches(limit: number): Promise<{ newest: Batch[]; total: number }>;
  /**
   * Returns one queued job for each of up to `limit` causes of a wait, from one batch if it is given. It looks at a
   * sample of the jobs that wait, so it may miss a rare cause.
   */
  jobsByCause(wait: Wait, limit: number, batchId?: string): Promise<Job[]>;
}

const BATCHES_PER_SCRIPT = 250;
const MEMBERS_SEARCHED = 1000;
const SAMPLE_SIZE = 200;

export function createStoppedWork({ redis, run }: StoreContext): StoppedWork {
  /** Returns the last members of one sorted set that are also in another. */
  async function sampleOfBoth(sampled: string, other: string): Promise<string[]> {
    const members = await redis.zrevrange(sampled, 0, MEMBERS_SEARCHED - 1);
    const scores = members.length > 0 ? await redis.zmscore(other, ...members) : [];
    return members.filter((_, at) => scores[at] !== null).slice(0, SAMPLE_SIZE);
  }

  async function sampleOf(wait: Wait, batchId: string | undefined): Promise<string[]> {
    const waiting = key('waiting', wait);
    if (!batchId) return redis.zrevrange(waiting, 0, SAMPLE_SIZE - 1);
    const queued = key('index', batchId, 'queued');
    const sample = await sampleOfBoth(waiting, queued);
    return sample.length > 0 ? sample : sampleOfBoth(queued, waiting);
  }

  async function readAll<Record>(ids: string[]): Promise<Record[]> {
    const records = await Promise.all(ids.map((id) => readRecord<Record>(run, id)));
    return records.filter((record) => record !== undefined);
  }

  return {
    async batches(limit) {
      const args = { limit, page_size: BATCHES_PER_SCRIPT };
      for (;;) {
        const found = await run<{ ids: LuaList<string>; total: number } | false>('views/find-stopped-batches', args);
        if (!found) continue;
        return { newest: (await readAll<BatchRecord>(Object.values(found.ids))).map(toBatch), total: found.total };
      }
    },

    async jobsByCause(wait, limit, batchId) {
      const sample = await sampleOf(wait, batchId);
      const rows = await Promise.all(sample.map((id) => redis.hmget(key('job', id), 'state', 'waiting_detail')));
      // Details that differ only in their amounts have the same cause.
      const causes = rows.map(([state, detail]) => (state === 'queued' ? (detail ?? '').replace(/[\d.]+/g, '') : null));
      const ids = sample.filter((_, at) => causes[at] !== null && causes.indexOf(causes[at] ?? null) === at);
      const jobs = (await readAll<JobRecord>(ids.slice(0, limit))).map(toJob);
      return jobs.filter(({ waiting_on }) => waiting_on === wait);
    },
  };
}
