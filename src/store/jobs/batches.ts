import type { Batch } from '../../jobs/job.ts';
import type { Route } from '../../jobs/routes.ts';
import type { BatchPatch } from '../../jobs/submission.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type BatchRecord, budgetFields, toBatch } from '../records.ts';
import type { ActionResult } from './jobs.ts';

/** What must be known of a batch to add to it. */
export interface BatchMembers {
  size: number;
  cancelled: boolean;
  /** The stage of each of these keys that the batch has. */
  stagesOf: (keys: string[]) => Promise<Map<string, number>>;
  routes: Route[];
}

export interface Batches {
  get(id: string): Promise<Batch | undefined>;
  list(page: PageRequest): Promise<Page<Batch>>;
  /** The models that its jobs were submitted with. */
  routes(id: string): Promise<Route[]>;
  members(id: string): Promise<BatchMembers>;
  amend(id: string, patch: BatchPatch): Promise<void>;
  /** Runs its `final_verify` again, if that last failed. */
  recheck(id: string): Promise<void>;
  cancel(id: string): Promise<ActionResult>;
  /** Carries a batch's acceptance or cancellation through to each of its jobs. Safe to run in several processes. */
  processPending(id: string, patienceMs?: number): Promise<void>;
  /** The batches for which that is not done yet. */
  pending(): Promise<string[]>;
}

/** Jobs to a script. Redis serves no one else while one runs, and this many take about 15 ms. */
const STEP = 250;

export function createBatches({ redis, run, change }: StoreContext): Batches {
  async function processPending(id: string, patienceMs = Infinity): Promise<void> {
    const step = (): Promise<{ again: boolean }> => change('jobs/unfold-batch', { id, limit: STEP });
    const deadline = performance.now() + patienceMs;
    while ((await step()).again && performance.now() < deadline);
  }

  const routes = async (id: string): Promise<Route[]> =>
    JSON.parse((await redis.hget(key('batch', id), 'routes')) ?? '[]') as Route[];

  async function stagesOf(id: string, keys: string[]): Promise<Map<string, number>> {
    const stages = new Map<string, number>();
    const look = async (name: string): Promise<void> => {
      const jobId = await redis.hget(key('batch', id, 'keys'), name);
      const stage = jobId && (await redis.hget(key('job', jobId), 'stage'));
      if (stage) stages.set(name, Number(stage));
    };
    const names = [...new Set(keys)];
    for (let from = 0; from < names.length; from += STEP) await Promise.all(names.slice(from, from + STEP).map(look));
    return stages;
  }

  return {
    async get(id) {
      const record = await readRecord<BatchRecord>(run, id);
      return record && toBatch(record);
    },

    async list(page) {
      const { items, next } = await readPage<BatchRecord>(run, key('batches'), page);
      return { items: items.map(toBatch), next };
    },

    routes,

    async members(id) {
      const [size, cancelled] = await redis.hmget(key('batch', id), 'size', 'cancelled');
      await processPending(id);
      return {
        size: Number(size),
        cancelled: cancelled !== null,
        stagesOf: (keys) => stagesOf(id, keys),
        routes: await routes(id),
      };
    },

    amend(id, { paused, max_concurrent, ...budgets }) {
      const fields = { ...budgetFields(budgets), max_concurrent: max_concurrent === null ? false : max_concurrent };
      return change('jobs/amend-batch', { id, fields, paused });
    },

    recheck: (id) => change('jobs/amend-batch', { id, fields: {}, recheck: true }),

    async cancel(id) {
      const verdict = await run<ActionResult>('jobs/cancel-batch', { id });
      if (verdict === 'done') await processPending(id);
      return verdict;
    },

    processPending,
    pending: () => redis.smembers(key('batches', 'unfolding')),
  };
}
