import type { Job } from '../../jobs/job.ts';
import type { JobState } from '../../jobs/states.ts';
import type { Entry } from '../../jobs/transcript.ts';
import { fromNanoUsd } from '../../jobs/usage.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type JobRecord, toJob } from '../records.ts';

/** What came of asking to cancel or skip. */
export type ActionResult = 'missing' | 'too_late' | 'done';

export interface StoredSnapshot {
  id: string;
  data: Buffer;
}

export interface Jobs {
  get(id: string): Promise<Job | undefined>;
  /** `owner` is a batch's or a parent's id. */
  list(filter: { owner?: string; state?: JobState }, page: PageRequest): Promise<Page<Job>>;
  cancel(id: string): Promise<ActionResult>;
  skip(id: string): Promise<ActionResult>;
  /** Its commits that are on its branch, oldest first. */
  commits(id: string): Promise<string[]>;
  /** What the last jobs that succeeded on a model cost, in dollars. */
  recentCosts(lane: string): Promise<number[]>;
  transcript(id: string, page: PageRequest): Promise<Page<Entry>>;
  snapshot(id: string): Promise<StoredSnapshot | undefined>;
  /** The same, unless it is only what a child was given by its parent. */
  ownSnapshot(id: string): Promise<StoredSnapshot | undefined>;
}

export function createJobs({ redis, run, change }: StoreContext): Jobs {
  return {
    async get(id) {
      const record = await readRecord<JobRecord>(run, id);
      return record && toJob(record);
    },

    async list({ owner = 'all', state }, page) {
      const intake = !state || state === 'queued' ? key('intake', owner) : undefined;
      const { items, next } = await readPage<JobRecord>(run, key('index', owner, state ?? 'all'), page, intake);
      return { items: items.map(toJob), next };
    },

    cancel: async (id) => (await change<{ verdict: ActionResult }>('jobs/cancel-job', { id })).verdict,
    skip: async (id) => (await change<{ verdict: ActionResult }>('jobs/skip', { id })).verdict,
    commits: async (id) => JSON.parse((await redis.hget(key('job', id), 'commits')) ?? '[]') as string[],
    recentCosts: async (lane) =>
      (await redis.lrange(key('costs', lane), 0, -1)).map((nano) => fromNanoUsd(Number(nano))),

    async transcript(id, { limit, after = 0 }) {
      const lines = await redis.lrange(key('job', id, 'transcript'), after, after + limit);
      const items = lines.slice(0, limit).map((line) => JSON.parse(line) as Entry);
      return { items, next: lines.length > limit ? after + limit : undefined };
    },

    async ownSnapshot(id) {
      const [saved, inherited] = await Promise.all([this.snapshot(id), redis.hget(key('job', id), 'inherited')]);
      return saved?.id === inherited ? undefined : saved;
    },

    async snapshot(id) {
      const [snapshotId, data] = await redis.hmgetBuffer(key('job', id, 'snapshot'), 'id', 'data');
      return snapshotId && data ? { id: snapshotId.toString(), data } : undefined;
    },
  };
}
