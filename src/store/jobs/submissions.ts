import { hash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { finalVerifyId } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { type Route, routesIn } from '../../jobs/routes.ts';
import type { BatchInput, BatchSpec, JobSources, JobSpec } from '../../jobs/submission.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from '../connection.ts';
import type { StoreContext } from '../context.ts';
import { key, STORED_JOB_FIELDS, submissionKey } from '../keys.ts';
import { requireMemory } from '../memory.ts';
import { type BatchRecord, type JobRecord, limitFields, toBatch, toJob } from '../records.ts';
import { encodeInput, MAX_INPUT_BYTES } from './batch-inputs.ts';
import { type BatchUpdate, encodeSteps, jobsIn } from './batch-updates.ts';
import type { Batches, BatchMembers } from './batches.ts';
import type { Jobs } from './jobs.ts';
import { encodeJobs, initialFields, type NewJob, type OrderedJobs } from './new-jobs.ts';
import type { QueueChanges } from './queue-changes.ts';

export interface Idempotency {
  key: string;
  /** A digest of the request. */
  fingerprint: string;
  ttlMs: number;
  /** The warnings of the reply, as JSON text. */
  warnings?: string;
}

/** The submission that first used an idempotency key. */
export interface Earlier {
  id: string;
  fingerprint: string;
  /** Absent if an earlier release stored the key. */
  warnings?: string;
}

/** Holds what the estimate after a canary needs from planning. See src/jobs/estimate.ts. */
export interface CanaryPlan {
  /** The weights of the sampled jobs, by id. */
  weights: Record<string, number>;
  chainLength: number;
}

export type Accepted<Item> = { item: Item; earlier?: undefined } | { earlier: Earlier };

/** Stores submissions. Each one is stored completely, or leaves nothing that could run. */
export interface Submissions {
  earlier(idempotencyKey: string): Promise<Earlier | undefined>;
  job(newJob: NewJob, idempotency?: Idempotency): Promise<Accepted<Job>>;
  /**
   * `finalVerifyJob` runs the batch's `final_verify`. With `schedule`, the jobs run only in that schedule's
   * windows.
   */
  batch(
    batch: {
      id: string;
      input: BatchInput;
      spec: BatchSpec;
      finalVerifyJob?: JobSpec;
      canary?: CanaryPlan;
      schedule?: string;
    },
    jobs: OrderedJobs,
    idempotency?: Idempotency,
  ): Promise<Accepted<Batch>>;
  /** Adds jobs to a batch. Throws `BatchChanged` if `members`, which the jobs were planned against, is out of date. */
  add(
    batchId: string,
    members: BatchMembers,
    jobs: OrderedJobs & { input: JobSources },
    idempotency?: Idempotency,
  ): Promise<Accepted<Batch>>;
  /** Updates a batch, and returns it once the update is applied. Throws `BatchChanged` as `add` does. */
  update(id: string, members: BatchMembers, update: BatchUpdate, idempotency?: Idempotency): Promise<Accepted<Batch>>;
}

/** Redis refused a submission, because it arrived too late for the reply to reach the sender. */
export class SubmissionTimedOut extends Error {}

/** Another request changed or cancelled the batch while this addition or update was being planned. */
export class BatchChanged extends Error {}

const CHUNK_JOBS = 1000;
const CHUNK_BYTES = 4 * 1024 * 1024;
const UPLOAD_TTL_MS = 10 * 60_000;
/** The sender of a huge batch waits at most this long for its jobs' records to be created. */
const CREATE_JOBS_TIMEOUT_MS = 10_000;
/** This leaves time for the reply to arrive before the connection times out. */
const DEADLINE_MS = IMPATIENT_TIMEOUT_MS - 500;

const digest = (text: string): string => hash('sha256', text, 'base64url');

export function createSubmissions(
  { redis, run, followUp, log }: StoreContext,
  jobs: Jobs,
  batches: Batches,
): Submissions {
  type Reply<Record> = QueueChanges & { late?: true; changed?: true; earlier?: Earlier; record: Record };
  type Upload = { id: string; size: number };
  type Submission = { id: string; upload?: Upload; revision?: number; schedule?: string; update?: object };

  /** The deadline is on Redis's clock, so a frozen server refuses a late write when it resumes. */
  async function accept<Record>(
    args: Submission,
    fields: string[],
    idempotency: Idempotency | undefined,
  ): Promise<Reply<Record>> {
    const [seconds, micros] = await redis.time();
    const deadline = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000) + DEADLINE_MS;
    const hashed = idempotency && { ...idempotency, key: digest(idempotency.key), ttl: Math.ceil(idempotency.ttlMs) };
    const reply = await run<Reply<Record>>(
      'jobs/accept-submission',
      { ...args, deadline, idempotency: hashed, max_input_bytes: MAX_INPUT_BYTES },
      ...fields,
    ).catch((error: unknown) => {
      // With an idempotency key, the sender's retry finds a stored submission. Without one, it must not run.
      if (!idempotency && args.revision === undefined) void retract(args);
      throw error;
    });
    if (reply.late) throw new SubmissionTimedOut();
    await followUp(reply);
    return reply;
  }

  /**
   * Cancels a submission that may have been stored although its reply was lost. It cannot have started, because it has
   * no BullMQ entry until a maintenance task adds one.
   */
  async function retract({ id, upload }: Submission): Promise<void> {
    while (redis.status !== 'end') {
      try {
        await (upload ? batches.cancel(id) : jobs.cancel(id));
        return;
      } catch (err) {
        if (!isOutage(err)) return log.warn({ err, id }, 'Could not retract a submission');
        await sleep(50, undefined, { ref: false });
      }
    }
  }

  /** Reserves positions for `count` jobs, and returns the first. */
  const reservePositions = async (count: number): Promise<number> =>
    (await redis.incrby(key('seq'), count)) - count + 1;

  /** Uploads items to a temporary list, in chunks so that Redis keeps serving other clients. */
  async function uploadItems(items: Iterable<string>): Promise<Upload> {
    const upload = { id: randomUUID(), size: 0 };
    let chunk: string[] = [];
    let bytes = 0;
    async function send(): Promise<void> {
      await run('jobs/append-submission', { id: upload.id, ttl: UPLOAD_TTL_MS }, ...chunk);
      upload.size += chunk.length;
      [chunk, bytes] = [[], 0];
    }
    for (const item of items) {
      bytes += item.length;
      if (chunk.push(item) >= CHUNK_JOBS || bytes >= CHUNK_BYTES) await send();
    }
    if (chunk.length > 0) await send();
    return upload;
  }

  async function acceptUpload(
    submission: Submission,
    items: Iterable<string>,
    fields: string[],
    idempotency: Idempotency | undefined,
  ): Promise<Accepted<Batch>> {
    const { id } = submission;
    const upload = await uploadItems(items);
    const { earlier, changed, record } = await accept<BatchRecord>({ ...submission, upload }, fields, idempotency);
    if (earlier || changed) await redis.unlink(submissionKey(upload.id));
    if (earlier) return { earlier };
    if (changed) throw new BatchChanged();
    // The submission is now accepted. If this step is interrupted, a maintenance task finishes it.
    await batches
      .processPending(id, submission.update ? Infinity : CREATE_JOBS_TIMEOUT_MS)
      .catch((err: unknown) =>
        log.warn({ err, batch_id: id }, 'Could not store all jobs of the batch. A maintenance task will do the rest'),
      );
    return { item: toBatch(record) };
  }

  async function acceptJobs(
    submission: Submission,
    planned: OrderedJobs,
    fields: string[],
    idempotency: Idempotency | undefined,
  ): Promise<Accepted<Batch>> {
    await requireMemory(redis, planned.newJobs);
    const first = await reservePositions(planned.newJobs.length);
    const items = encodeJobs(submission.id, planned, first, submission.schedule);
    return acceptUpload(submission, items, fields, idempotency);
  }

  const routesField = ({ newJobs }: OrderedJobs, known: Route[] = []): string =>
    JSON.stringify(
      routesIn(
        newJobs.map(({ spec }) => spec),
        known,
      ),
    );

  return {
    async earlier(idempotencyKey) {
      const json = await redis.get(key('idempotency', digest(idempotencyKey)));
      return json === null ? undefined : (JSON.parse(json) as Earlier);
    },

    async job(newJob, idempotency) {
      await requireMemory(redis, [newJob]);
      const { earlier, record } = await accept<JobRecord>({ id: newJob.id }, [initialFields(newJob)], idempotency);
      return earlier ? { earlier } : { item: toJob(record) };
    },

    batch({ id, input, spec, finalVerifyJob, canary, schedule }, planned, idempotency) {
      const fields = {
        spec: JSON.stringify(spec),
        routes: routesField(planned),
        starts_left: spec.canary,
        canary_weights: canary && JSON.stringify(canary.weights),
        chain_length: canary?.chainLength,
        ...limitFields(spec),
      };
      return acceptJobs({ id, schedule }, planned, encodeFields(id, fields, input, finalVerifyJob), idempotency);
    },

    add(id, { revision, routes }, planned, idempotency) {
      const fields = { routes: routesField(planned, routes) };
      return acceptJobs({ id, revision }, planned, encodeFields(id, fields, planned.input), idempotency);
    },

    async update(id, { revision }, { input, spec, steps, finalVerifyJob, ...rest }, idempotency) {
      await requireMemory(redis, jobsIn(steps));
      const items = encodeSteps(id, steps, await reservePositions(Math.max(rest.size, steps.length)));
      const fields = {
        spec: JSON.stringify(spec),
        routes: JSON.stringify(rest.routes),
        chain_length: rest.chainLength,
        ...limitFields(rest.limits),
      };
      const update = {
        canary: spec.canary,
        is_repeat: rest.isRepeat,
        kept: rest.kept,
        replaces_final_verify: finalVerifyJob !== undefined,
      };
      const encoded = encodeFields(id, fields, input, finalVerifyJob ?? undefined);
      const accepted = await acceptUpload({ id, revision, update }, items, encoded, idempotency);
      return accepted.earlier ? accepted : { item: (await batches.get(id)) ?? accepted.item };
    },
  };
}

/** Encodes a batch's fields, its input, and the fields of the job that runs its `final_verify`, for accept-submission.lua. */
function encodeFields(batchId: string, fields: object, input: JobSources, finalVerifyJob?: JobSpec): string[] {
  const encoded = [JSON.stringify(fields), encodeInput(input)];
  if (!finalVerifyJob) return encoded;
  const extra = { batch_id: batchId, [STORED_JOB_FIELDS.is_final_verify]: 1 };
  return [...encoded, initialFields({ id: finalVerifyId(batchId), spec: finalVerifyJob }, extra)];
}
