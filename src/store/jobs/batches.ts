import type { Batch } from '../../jobs/job.ts';
import type { Route } from '../../jobs/routes.ts';
import type { BatchPatch } from '../../jobs/submission.ts';
import type { StoreContext } from '../context.ts';
import { BATCHES_IN_PROGRESS_KEY, key } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type BatchRecord, budgetFields, toBatch } from '../records.ts';
import type { ActionResult } from './jobs.ts';

/** Describes what a batch already holds, for planning more jobs for it. */
export interface BatchMembers {
  size: number;
  cancelled: boolean;
  /** Returns the stage of each of these keys that the batch has. */
  stagesOf: (keys: string[]) => Promise<Map<string, number>>;
  routes: Route[];
}

export interface Batches {
  get(id: string): Promise<Batch | undefined>;
  list(page: PageRequest): Promise<Page<Batch>>;
  /** Returns the models that the batch's jobs were submitted with. */
  routes(id: string): Promise<Route[]>;
  members(id: string): Promise<BatchMembers>;
  update(id: string, patch: BatchPatch): Promise<void>;
  /** Runs the batch's `final_verify` again if its last run failed. */
  recheck(id: string): Promise<void>;
  cancel(id: string): Promise<ActionResult>;
  /**
   * Creates the records of an accepted batch's jobs, and cancels them if the batch is cancelled. It stops after
   * `timeoutMs`. Several processes may run it at once.
   */
  processPending(id: string, timeoutMs?: number): Promise<void>;
  /** Returns the batches for which `processPending` has work left. */
  pending(): Promise<string[]>;
}

/** One script handles this many jobs, which takes about 15 ms. Redis serves no other client in that time. */
const CHUNK_SIZE = 250;

export function createBatches({ redis, run, change }: StoreContext): Batches {
  /** Returns whether there may be another chunk. */
  async function processChunk(id: string): Promise<boolean> {
    type Reply = { again: boolean; cancelled?: boolean };
    const args = { id, limit: CHUNK_SIZE };
    const { again, cancelled } = await change<Reply>('jobs/create-batch-jobs', args);
    return cancelled ? (await change<Reply>('jobs/cancel-batch-jobs', args)).again : again;
  }

  async function processPending(id: string, timeoutMs = Infinity): Promise<void> {
    const deadline = performance.now() + timeoutMs;
    while ((await processChunk(id)) && performance.now() < deadline);
  }

  const routes = async (id: string): Promise<Route[]> =>
    JSON.parse((await redis.hget(key('batch', id), 'routes')) ?? '[]') as Route[];

  async function stagesOf(id: string, keys: string[]): Promise<Map<string, number>> {
    const stages = new Map<string, number>();
    const readStage = async (name: string): Promise<void> => {
      const jobId = await redis.hget(key('batch', id, 'keys'), name);
      const stage = jobId && (await redis.hget(key('job', jobId), 'stage'));
      if (stage) stages.set(name, Number(stage));
    };
    const names = [...new Set(keys)];
    for (let from = 0; from < names.length; from += CHUNK_SIZE)
      await Promise.all(names.slice(from, from + CHUNK_SIZE).map(readStage));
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

    update(id, { paused, max_concurrent, ...budgets }) {
      const fields = { ...budgetFields(budgets), max_concurrent: max_concurrent === null ? false : max_concurrent };
      return change('jobs/update-batch', { id, fields, paused });
    },

    recheck: (id) => change('jobs/update-batch', { id, fields: {}, rerun_final_verify: true }),

    async cancel(id) {
      const result = await run<ActionResult>('jobs/cancel-batch', { id });
      if (result === 'done') await processPending(id);
      return result;
    },

    processPending,
    pending: () => redis.smembers(BATCHES_IN_PROGRESS_KEY),
  };
}
