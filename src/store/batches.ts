import type { Batch } from '../jobs/job.ts';
import type { Route } from '../jobs/routes.ts';
import type { BatchPatch } from '../jobs/submission.ts';
import type { StoreContext } from './context.ts';
import type { CancelVerdict } from './jobs.ts';
import { key } from './keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from './pages.ts';
import { type BatchRecord, budgetFields, toBatch } from './records.ts';
import type { LuaList } from './scripts.ts';
import type { Ticket } from './tickets.ts';

export interface Batches {
  get(id: string): Promise<Batch | undefined>;
  list(page: PageRequest): Promise<Page<Batch>>;
  /** The models that its jobs were submitted with. */
  routes(id: string): Promise<Route[]>;
  amend(id: string, patch: BatchPatch): Promise<void>;
  cancel(id: string): Promise<CancelVerdict>;
  /** Carries a batch's acceptance or cancellation through to each of its jobs. Safe to run in several processes. */
  unfold(id: string): Promise<void>;
  /** The batches for which that is not done yet. */
  unfolding(): Promise<string[]>;
}

/** Jobs to a script. Redis serves no one else while one runs, and this many take about 15 ms. */
const STEP = 250;

export function createBatches({ redis, run, tickets }: StoreContext): Batches {
  async function unfold(id: string): Promise<void> {
    type Step = { issued: LuaList<Ticket>; voided: LuaList<Ticket>; more: boolean };
    for (let more = true; more; ) {
      const step = await run<Step>('jobs/unfold-batch', { id, limit: STEP });
      await Promise.all([tickets.issue(step.issued), tickets.withdraw(step.voided)]);
      more = step.more;
    }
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

    routes: async (id) => JSON.parse((await redis.hget(key('batch', id), 'routes')) ?? '[]') as Route[],

    async amend(id, patch) {
      await run('jobs/amend-batch', { id, fields: budgetFields(patch) });
    },

    async cancel(id) {
      const verdict = await run<CancelVerdict>('jobs/cancel-batch', { id });
      if (verdict === 'cancelled') await unfold(id);
      return verdict;
    },

    unfold,
    unfolding: () => redis.smembers(key('batches', 'unfolding')),
  };
}
