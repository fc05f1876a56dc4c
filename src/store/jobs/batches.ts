import { chunksOf } from '../../jobs/collections.ts';
import { finalVerifyId } from '../../jobs/ids.ts';
import type { Batch, JobError } from '../../jobs/job.ts';
import type { Route } from '../../jobs/routes.ts';
import type { BatchInput, BatchPatch, BatchSpec, JobSpec } from '../../jobs/submission.ts';
import type { StoreContext } from '../context.ts';
import { BATCHES_IN_PROGRESS_KEY, key } from '../keys.ts';
import { type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type BatchRecord, jsonIn, limitFields, toBatch } from '../records.ts';
import { readInput } from './batch-inputs.ts';
import { readEstimate } from './estimates.ts';
import type { ActionResult } from './jobs.ts';
import { type Member, readJobFields, readMembers } from './members.ts';

/** Describes what a batch already holds, for planning more jobs or an update for it. */
export interface BatchMembers {
  /** Counts the additions and updates so far. One that was planned against an older revision is refused. */
  revision: number;
  cancelled: boolean;
  /** Holds the batch's fields as they were last submitted. */
  spec: BatchSpec;
  /** Returns the batch as it was written, with the jobs added since, or undefined if that is not kept. */
  input: () => Promise<BatchInput | undefined>;
  jobs: () => Promise<Member[]>;
  finalVerifyJob: () => Promise<JobSpec | undefined>;
  /** Returns the stage of each of these keys that the batch has. */
  stagesOf: (keys: string[]) => Promise<Map<string, number>>;
  routes: Route[];
}

/** This is a dead job's id, key and last error. */
export type DeadJobError = { id: string; key?: string } & Omit<JobError, 'at'>;

export interface Batches {
  get(id: string): Promise<Batch | undefined>;
  list(page: PageRequest): Promise<Page<Batch>>;
  /** Returns the models that the batch's jobs were submitted with. */
  routes(id: string): Promise<Route[]>;
  members(id: string): Promise<BatchMembers>;
  /** Yields the last error of each dead job, in order of submission. */
  deadJobErrors(id: string): AsyncIterable<DeadJobError>;
  update(id: string, patch: BatchPatch): Promise<void>;
  /** Runs the batch's `final_verify` again if its last run failed. */
  recheck(id: string): Promise<void>;
  cancel(id: string): Promise<ActionResult>;
  /**
   * Creates the records of an accepted batch's jobs or applies its update, and cancels its jobs if the batch is
   * cancelled. It stops after `timeoutMs`. Several processes may run it at once.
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
    for (const names of chunksOf([...new Set(keys)], CHUNK_SIZE)) await Promise.all(names.map(readStage));
    return stages;
  }

  async function finalVerifyJobOf(id: string): Promise<JobSpec | undefined> {
    const [spec, isRemoved] = await redis.hmget(key('job', finalVerifyId(id)), 'spec', 'removed_by_update');
    return spec && !isRemoved ? (JSON.parse(spec) as JobSpec) : undefined;
  }

  return {
    async get(id) {
      const record = await readRecord<BatchRecord>(run, id);
      if (record?.paused !== 'canary') return record && toBatch(record);
      return { ...toBatch(record), estimate: await readEstimate(redis, record) };
    },

    async list(page) {
      const { items, next } = await readPage<BatchRecord>(run, key('batches'), page);
      return { items: items.map(toBatch), next };
    },

    routes,

    async members(id) {
      const [revision, cancelled, spec] = await redis.hmget(key('batch', id), 'revision', 'cancelled', 'spec');
      await processPending(id);
      return {
        revision: Number(revision),
        cancelled: cancelled !== null,
        spec: JSON.parse(spec ?? '{}') as BatchSpec,
        input: () => readInput(redis, id),
        jobs: () => readMembers(redis, id),
        finalVerifyJob: () => finalVerifyJobOf(id),
        stagesOf: (keys) => stagesOf(id, keys),
        routes: await routes(id),
      };
    },

    async *deadJobErrors(id) {
      for await (const record of readJobFields(redis, key('index', id, 'dead'), ['key', 'errors'])) {
        const error = record.state === 'dead' && jsonIn<JobError[]>(record, 'errors')?.at(-1);
        if (error) yield { id: record.id, key: record.key, reason: error.reason, message: error.message };
      }
    },

    update: (id, { paused, ...limits }) => change('jobs/update-batch', { id, fields: limitFields(limits), paused }),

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
