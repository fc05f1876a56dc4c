import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch, Job } from '../../jobs/job.ts';
import { type Route, routesIn } from '../../jobs/routes.ts';
import { JOB_STATES } from '../../jobs/states.ts';
import type { BatchSpec, JobSpec } from '../../jobs/submission.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from '../connection.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { requireMemory } from '../memory.ts';
import { type BatchRecord, budgetFields, type JobRecord, toBatch, toJob } from '../records.ts';
import type { Batches, BatchMembers } from './batches.ts';
import type { Jobs } from './jobs.ts';
import { firstFields, type NewJob, type OrderedJobs } from './new-jobs.ts';
import type { QueueChanges } from './queue-changes.ts';

export interface Idempotency {
  key: string;
  /** A digest of the request. */
  fingerprint: string;
  ttlMs: number;
}

/** The submission that used an idempotency key first. */
export interface Earlier {
  id: string;
  fingerprint: string;
}

export type Accepted<Item> = { item: Item; earlier?: undefined } | { earlier: Earlier };

/** Takes submissions in: each is kept whole, or leaves nothing that could run. */
export interface Submissions {
  earlier(idempotencyKey: string): Promise<Earlier | undefined>;
  job(draft: NewJob, idempotency?: Idempotency): Promise<Accepted<Job>>;
  /** `check` is the job that runs its `final_verify`. With `schedule`, its jobs keep to that schedule's windows. */
  batch(
    batch: { id: string; spec: BatchSpec; check?: JobSpec; schedule?: string },
    jobs: OrderedJobs,
    idempotency?: Idempotency,
  ): Promise<Accepted<Batch>>;
  /** Throws `BatchChanged` if the roster that the jobs were planned against is out of date. */
  add(batchId: string, roster: BatchMembers, jobs: OrderedJobs, idempotency?: Idempotency): Promise<Accepted<Batch>>;
}

/** Redis took a submission in too late for its sender to hear of it, and so refused it. */
export class TooLate extends Error {}

export class BatchChanged extends Error {}

const CHUNK_JOBS = 1000;
const CHUNK_BYTES = 4 * 1024 * 1024;
const STAGING_TTL_MS = 10 * 60_000;
/** The sender of a huge batch waits no longer than this for its jobs to get their records. */
const UNFOLD_PATIENCE_MS = 10_000;
/** Leaves time for the answer to come back before the connection gives up on it. */
const DEADLINE_MS = IMPATIENT_TIMEOUT_MS - 500;

const digest = (text: string): string => createHash('sha256').update(text).digest('base64url');

export function createSubmissions(
  { redis, run, followUp, log }: StoreContext,
  jobs: Jobs,
  batches: Batches,
): Submissions {
  type Answer<Record> = QueueChanges & { late?: true; changed?: true; earlier?: Earlier; record: Record };
  type Staged = { list: string; size: number };
  type Submission = { id: string; staged?: Staged; size_before?: number; schedule?: string };

  /** The deadline is on Redis's clock, so a write that sat in the socket of a frozen server is refused when it thaws. */
  async function accept<Record>(
    args: Submission,
    fields: string[],
    idempotency: Idempotency | undefined,
  ): Promise<Answer<Record>> {
    const [seconds, micros] = await redis.time();
    const deadline = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000) + DEADLINE_MS;
    const once = idempotency && { ...idempotency, key: digest(idempotency.key), ttl: Math.ceil(idempotency.ttlMs) };
    const answer = await run<Answer<Record>>(
      'jobs/accept',
      { ...args, deadline, idempotency: once, states: JOB_STATES },
      ...fields,
    ).catch((error: unknown) => {
      // With a key, the sender's retry finds whatever landed. Without one, it must not run.
      if (!idempotency && args.size_before === undefined) void retract(args);
      throw error;
    });
    if (answer.late) throw new TooLate();
    await followUp(answer);
    return answer;
  }

  /** Cancels a submission that may have landed though its answer was lost. It has no ticket until the next sweep. */
  async function retract({ id, staged }: Submission): Promise<void> {
    while (redis.status !== 'end') {
      try {
        await (staged ? batches.cancel(id) : jobs.cancel(id));
        return;
      } catch (err) {
        if (!isOutage(err)) return log.warn({ err, id }, 'Could not retract a submission');
        await sleep(50, undefined, { ref: false });
      }
    }
  }

  /**
   * Writes a batch's jobs where nothing looks for them, a little at a time so that Redis keeps serving others. Each
   * gets three numbers: `seq` lists it where it was written, `order` is its place in line for a scope, and `frontier` is
   * the lowest `seq` that has no record until this one has.
   */
  async function stage(batchId: string, { newJobs, order }: OrderedJobs, schedule?: string): Promise<Staged> {
    await requireMemory(redis, newJobs);
    const list = randomUUID();
    const first = (await redis.incrby(key('seq'), newJobs.length)) - newJobs.length + 1;
    let chunk: string[] = [];
    let bytes = 0;
    let frontier = 0;
    const isStaged = new Uint8Array(newJobs.length);
    for (const [place, position] of order.entries()) {
      const draft = newJobs[position] as NewJob;
      const { key: name, stage: level = 0, depends_on } = draft.spec;
      const text = firstFields(draft, {
        batch_id: batchId,
        seq: first + position,
        order: first + place,
        frontier: first + frontier,
        key: name,
        stage: level,
        depends_on,
        schedule,
      });
      isStaged[position] = 1;
      while (isStaged[frontier]) frontier += 1;
      chunk.push(text);
      bytes += text.length;
      if (chunk.length < CHUNK_JOBS && bytes < CHUNK_BYTES && place < order.length - 1) continue;
      await run('jobs/stage', { id: list, ttl: STAGING_TTL_MS }, ...chunk);
      [chunk, bytes] = [[], 0];
    }
    return { list, size: newJobs.length };
  }

  async function acceptJobs(
    submission: Submission,
    planned: OrderedJobs,
    fields: string[],
    idempotency: Idempotency | undefined,
  ): Promise<Accepted<Batch>> {
    const { id } = submission;
    const staged = await stage(id, planned, submission.schedule);
    const { earlier, changed, record } = await accept<BatchRecord>({ ...submission, staged }, fields, idempotency);
    if (earlier || changed) await redis.unlink(key('intake', staged.list));
    if (earlier) return { earlier };
    if (changed) throw new BatchChanged();
    // It is accepted now, whatever happens. If this is cut short, a chore finishes it.
    await batches
      .processPending(id, UNFOLD_PATIENCE_MS)
      .catch((err: unknown) => log.warn({ err, batch_id: id }, 'The batch will unfold later'));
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

    async job(draft, idempotency) {
      await requireMemory(redis, [draft]);
      const { earlier, record } = await accept<JobRecord>({ id: draft.id }, [firstFields(draft)], idempotency);
      return earlier ? { earlier } : { item: toJob(record) };
    },

    batch({ id, spec, check, schedule }, planned, idempotency) {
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
      if (check)
        fields.push(firstFields({ id: id.replace('batch', 'check'), spec: check }, { batch_id: id, system: 1 }));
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
