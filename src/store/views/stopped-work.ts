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
  /** Returns one queued job for each of up to `limit` causes of a wait. It looks at a sample of the jobs that wait. */
  jobsByCause(wait: Wait, limit: number): Promise<Job[]>;
}

const BATCHES_PER_SCRIPT = 1000;
const SAMPLE_SIZE = 200;

export function createStoppedWork({ redis, run }: StoreContext): StoppedWork {
  async function stoppedBatchIds(): Promise<string[]> {
    const found: string[] = [];
    let before: number | undefined;
    do {
      const args = { before, limit: BATCHES_PER_SCRIPT };
      const { ids, last } = await run<{ ids: LuaList<string>; last?: number }>('views/find-stopped-batches', args);
      found.push(...Object.values(ids));
      before = last;
    } while (before !== undefined);
    return found;
  }

  async function readAll<Record>(ids: string[]): Promise<Record[]> {
    const records = await Promise.all(ids.map((id) => readRecord<Record>(run, id)));
    return records.filter((record) => record !== undefined);
  }

  return {
    async batches(limit) {
      const ids = await stoppedBatchIds();
      return { newest: (await readAll<BatchRecord>(ids.slice(0, limit))).map(toBatch), total: ids.length };
    },

    async jobsByCause(wait, limit) {
      const sample = await redis.zrevrange(key('waiting', wait), 0, SAMPLE_SIZE - 1);
      const rows = await Promise.all(sample.map((id) => redis.hmget(key('job', id), 'state', 'waiting_detail')));
      // Details that differ only in their amounts have the same cause.
      const causes = rows.map(([state, detail]) => (state === 'queued' ? (detail ?? '').replace(/[\d.]+/g, '') : null));
      const ids = sample.filter((_, at) => causes[at] !== null && causes.indexOf(causes[at] ?? null) === at);
      const jobs = (await readAll<JobRecord>(ids.slice(0, limit))).map(toJob);
      return jobs.filter(({ waiting_on }) => waiting_on === wait);
    },
  };
}
