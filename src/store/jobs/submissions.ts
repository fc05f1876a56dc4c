import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { finalVerifyId } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { type Route, routesIn } from '../../jobs/routes.ts';
import type { BatchSpec, JobSpec } from '../../jobs/submission.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from '../connection.ts';
import type { StoreContext } from '../context.ts';
import { key, STORED_JOB_FIELDS, submissionKey } from '../keys.ts';
import { requireMemory } from '../memory.ts';
import { type BatchRecord, budgetFields, type JobRecord, toBatch, toJob } from '../records.ts';
import type { Batches, BatchMembers } from './batches.ts';
import type { Jobs } from './jobs.ts';
import { initialFields, type NewJob, type OrderedJobs } from './new-jobs.ts';
import type { QueueChanges } from './queue-changes.ts';

export interface Idempotency {
  key: string;
  /** This is a digest of the request. */
  fingerprint: string;
  ttlMs: number;
}

/** This is the submission that first used an idempotency key. */
export interface Earlier {
  id: string;
  fingerprint: string;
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
    batch: { id: string; spec: BatchSpec; finalVerifyJob?: JobSpec; schedule?: string },
    jobs: OrderedJobs,
    idempotency?: Idempotency,
  ): Promise<Accepted<Batch>>;
  /** Adds jobs to a batch. Throws `BatchChanged` if `members`, which the jobs were planned against, is out of date. */
  add(batchId: string, members: BatchMembers, jobs: OrderedJobs, idempotency?: Idempotency): Promise<Accepted<Batch>>;
}

/** Redis refused a submission, because it arrived too late for the reply to reach the sender. */
export class SubmissionTimedOut extends Error {}

/** The batch grew or was cancelled while jobs were being added to it. */
export class BatchChanged extends Error {}

const CHUNK_JOBS = 1000;
const CHUNK_BYTES = 4 * 1024 * 1024;
const UPLOAD_TTL_MS = 10 * 60_000;
/** The sender of a huge batch waits at most this long for its jobs' records to be created. */
const CREATE_JOBS_TIMEOUT_MS = 10_000;
/** This leaves time for the reply to arrive before the connection times out. */
const DEADLINE_MS = IMPATIENT_TIMEOUT_MS - 500;

const digest = (text: string): string => createHash('sha256').update(text).digest('base64url');

export function createSubmissions(
  { redis, run, followUp, log }: StoreContext,
  jobs: Jobs,
  batches: Batches,
): Submissions {
  type Reply<Record> = QueueChanges & { late?: true; changed?: true; earlier?: Earlier; record: Record };
  type Upload = { id: string; size: number };
  type Submission = { id: string; upload?: Upload; size_before?: number; schedule?: string };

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
      { ...args, deadline, idempotency: hashed },
      ...fields,
    ).catch((error: unknown) => {
      // With an idempotency key, the sender's retry finds a stored submission. Without one, it must not run.
      if (!idempotency && args.size_before === undefined) void retract(args);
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

  /**
   * Uploads a batch's jobs to a temporary list, in chunks so that Redis keeps serving other clients. Each job gets
   * three numbers. `seq` is its position in listings, as submitted. `order` is its position in the queue for a scope.
   * `frontier` is the lowest `seq` that has no record until this job has one.
   */
  async function uploadJobs(batchId: string, { newJobs, order }: OrderedJobs, schedule?: string): Promise<Upload> {
    await requireMemory(redis, newJobs);
    const uploadId = randomUUID();
    const first = (await redis.incrby(key('seq'), newJobs.length)) - newJobs.length + 1;
    let chunk: string[] = [];
    let bytes = 0;
    let frontier = 0;
    const isUploaded = new Uint8Array(newJobs.length);
    for (const [index, position] of order.entries()) {
      const newJob = newJobs[position] as NewJob;
      const { key: name, stage = 0, depends_on } = newJob.spec;
      const text = initialFields(newJob, {
        batch_id: batchId,
        seq: first + position,
        order: first + index,
        frontier: first + frontier,
        key: name,
        stage,
        depends_on,
        schedule,
      });
      isUploaded[position] = 1;
      while (isUploaded[frontier]) frontier += 1;
      chunk.push(text);
      bytes += text.length;
      if (chunk.length < CHUNK_JOBS && bytes < CHUNK_BYTES && index < order.length - 1) continue;
      await run('jobs/append-submission', { id: uploadId, ttl: UPLOAD_TTL_MS }, ...chunk);
      [chunk, bytes] = [[], 0];
    }
    return { id: uploadId, size: newJobs.length };
  }

  async function acceptJobs(
    submission: Submission,
    planned: OrderedJobs,
    fields: string[],
    idempotency: Idempotency | undefined,
  ): Promise<Accepted<Batch>> {
    const { id } = submission;
    const upload = await uploadJobs(id, planned, submission.schedule);
    const { earlier, changed, record } = await accept<BatchRecord>({ ...submission, upload }, fields, idempotency);
    if (earlier || changed) await redis.unlink(submissionKey(upload.id));
    if (earlier) return { earlier };
    if (changed) throw new BatchChanged();
    // The batch is now accepted. If this step is interrupted, a maintenance task finishes it.
    await batches
      .processPending(id, CREATE_JOBS_TIMEOUT_MS)
      .catch((err: unknown) =>
        log.warn(
          { err, batch_id: id },
          'Could not create all jobs of the batch. A maintenance task will create the rest',
        ),
      );
    return { item: toBatch(record) };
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

    batch({ id, spec, finalVerifyJob, schedule }, planned, idempotency) {
      const { max_concurrent, canary: starts_left } = spec;
      const fields = [
        JSON.stringify({
          spec: JSON.stringify(spec),
          routes: routesField(planned),
          max_concurrent,
          starts_left,
          ...budgetFields(spec),
        }),
      ];
      if (finalVerifyJob)
        fields.push(
          initialFields(
            { id: finalVerifyId(id), spec: finalVerifyJob },
            { batch_id: id, [STORED_JOB_FIELDS.is_final_verify]: 1 },
          ),
        );
      return acceptJobs({ id, schedule }, planned, fields, idempotency);
    },

    add: (id, { size, routes }, planned, idempotency) =>
      acceptJobs(
        { id, size_before: size },
        planned,
        [JSON.stringify({ routes: routesField(planned, routes) })],
        idempotency,
      ),
  };
}
