import type { Entry } from '../../jobs/conversation/transcript.ts';
import type { Job } from '../../jobs/job.ts';
import type { FlagFilter } from '../../jobs/result-counts.ts';
import type { JobState } from '../../jobs/states.ts';
import { fromNanoUsd } from '../../jobs/usage.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type JobRecord, toJob } from '../records.ts';
import { searchPage } from './search.ts';
import { readTranscript } from './transcripts.ts';

/** The result of a request to cancel or skip. */
export type ActionResult = 'missing' | 'too_late' | 'done';

export interface StoredSnapshot {
  id: string;
  data: Buffer;
}

export interface JobFilter {
  /** The id of a batch or of a parent job. */
  owner?: string;
  state?: JobState;
  /** Only a job that has succeeded has flags. */
  flag?: FlagFilter;
  /** Text to search for. A page of a search may be empty and yet not be the last. */
  text?: string;
}

export interface Jobs {
  get(id: string): Promise<Job | undefined>;
  list(filter: JobFilter, page: PageRequest): Promise<Page<Job>>;
  cancel(id: string): Promise<ActionResult>;
  skip(id: string): Promise<ActionResult>;
  /** Returns the job's commits that are on its branch, oldest first. */
  commits(id: string): Promise<string[]>;
  /** Returns the costs, in dollars, of the latest jobs that succeeded on a model. */
  recentCosts(routeKey: string): Promise<number[]>;
  /** A page is also limited in bytes, so it may have fewer than `limit` entries and yet not be the last. */
  transcript(id: string, page: PageRequest): Promise<Page<Entry>>;
  snapshot(id: string): Promise<StoredSnapshot | undefined>;
  /** Returns the snapshot, unless it is still the one that a child inherited from its parent. */
  ownSnapshot(id: string): Promise<StoredSnapshot | undefined>;
}

export function createJobs({ redis, run, change }: StoreContext): Jobs {
  return {
    async get(id) {
      const record = await readRecord<JobRecord>(run, id);
      return record && toJob(record);
    },

    async list({ owner = 'all', state, flag, text }, page) {
      if (flag && state && state !== 'succeeded') return { items: [], next: undefined };
      const index = flag ? key('flagged', owner, flag) : key('index', owner, state ?? 'all');
      // A job that has no record yet counts as queued.
      const batchId = !flag && (!state || state === 'queued') ? owner : undefined;
      const { items, next } = text
        ? await searchPage(run, index, page, { text, batchId })
        : await readPage<JobRecord>(run, index, page, { batchId });
      return { items: items.map(toJob), next };
    },

    cancel: async (id) => (await change<{ result: ActionResult }>('jobs/cancel-job', { id })).result,
    skip: async (id) => (await change<{ result: ActionResult }>('jobs/skip', { id })).result,
    commits: async (id) => JSON.parse((await redis.hget(key('job', id), 'commits')) ?? '[]') as string[],
    recentCosts: async (routeKey) =>
      (await redis.lrange(key('costs', routeKey), 0, -1)).map((nano) => fromNanoUsd(Number(nano))),

    transcript: (id, page) => readTranscript(redis, id, page),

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
