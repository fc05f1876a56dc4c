import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch, Job } from '../jobs/job.ts';
import { routesIn } from '../jobs/routes.ts';
import { JOB_STATES } from '../jobs/states.ts';
import type { BatchSpec, JobSpec } from '../jobs/submission.ts';
import type { Batches } from './batches.ts';
import { IMPATIENT_TIMEOUT_MS, isOutage } from './connection.ts';
import type { StoreContext } from './context.ts';
import type { Jobs } from './jobs.ts';
import { key } from './keys.ts';
import { type BatchRecord, budgetFields, type JobRecord, specFields, toBatch, toJob } from './records.ts';
import type { Ticket } from './tickets.ts';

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

export interface Draft {
  id: string;
  spec: JobSpec;
}

export type Accepted<Item> = { item: Item; earlier?: undefined } | { earlier: Earlier };

/** Takes submissions in: each is kept whole, or leaves nothing that could run. */
export interface Intake {
  earlier(idempotencyKey: string): Promise<Earlier | undefined>;
  job(draft: Draft, idempotency?: Idempotency): Promise<Accepted<Job>>;
  batch(id: string, spec: BatchSpec, jobs: Draft[], idempotency?: Idempotency): Promise<Accepted<Batch>>;
}

/** Redis took a submission in too late for its sender to hear of it, and so refused it. */
export class TooLate extends Error {}

const CHUNK_JOBS = 1000;
const CHUNK_BYTES = 4 * 1024 * 1024;
const STAGING_TTL_MS = 10 * 60_000;
/** Leaves time for the answer to come back before the connection gives up on it. */
const DEADLINE_MS = IMPATIENT_TIMEOUT_MS - 500;

const digest = (text: string): string => createHash('sha256').update(text).digest('base64url');

const draftOf = ({ id, spec }: Draft, batchId?: string): string =>
  JSON.stringify({ id, batch_id: batchId, run_at: spec.run_at && Date.parse(spec.run_at), ...specFields(spec) });

export function createIntake({ redis, run, tickets, log }: StoreContext, jobs: Jobs, batches: Batches): Intake {
  type Answer<Record> = { late?: true; earlier?: Earlier; record: Record; ticket?: Ticket };

  /** The deadline is on Redis's clock, so a write that sat in the socket of a frozen server is refused when it thaws. */
  async function accept<Record>(
    args: { id: string; size?: number },
    fields: string,
    idempotency: Idempotency | undefined,
  ): Promise<Answer<Record>> {
    const [seconds, micros] = await redis.time();
    const deadline = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000) + DEADLINE_MS;
    const once = idempotency && { ...idempotency, key: digest(idempotency.key), ttl: Math.ceil(idempotency.ttlMs) };
    const answer = await run<Answer<Record>>(
      'jobs/accept',
      { ...args, deadline, idempotency: once, states: JOB_STATES },
      fields,
    ).catch((error: unknown) => {
      // With a key, the sender's retry finds whatever landed. Without one, it must not run.
      if (!idempotency) void retract(args);
      throw error;
    });
    if (answer.late) throw new TooLate();
    return answer;
  }

  /** Cancels a submission that may have landed though its answer was lost. It has no ticket until the next sweep. */
  async function retract({ id, size }: { id: string; size?: number }): Promise<void> {
    while (redis.status !== 'end') {
      try {
        await (size ? batches.cancel(id) : jobs.cancel(id));
        return;
      } catch (err) {
        if (!isOutage(err)) return log.warn({ err, id }, 'Could not retract a submission');
        await sleep(50, undefined, { ref: false });
      }
    }
  }

  /** Writes a batch's jobs where nothing looks for them, a little at a time so that Redis keeps serving others. */
  async function stage(id: string, drafts: Draft[]): Promise<void> {
    let chunk: string[] = [];
    let bytes = 0;
    for (const [position, draft] of drafts.entries()) {
      const text = draftOf(draft, id);
      chunk.push(text);
      bytes += text.length;
      if (chunk.length < CHUNK_JOBS && bytes < CHUNK_BYTES && position < drafts.length - 1) continue;
      await run('jobs/stage', { id, ttl: STAGING_TTL_MS }, ...chunk);
      [chunk, bytes] = [[], 0];
    }
  }

  return {
    async earlier(idempotencyKey) {
      const json = await redis.get(key('idempotency', digest(idempotencyKey)));
      return json === null ? undefined : (JSON.parse(json) as Earlier);
    },

    async job(draft, idempotency) {
      const { earlier, record, ticket } = await accept<JobRecord>({ id: draft.id }, draftOf(draft), idempotency);
      if (earlier) return { earlier };
      await tickets.issue([ticket]);
      return { item: toJob(record) };
    },

    async batch(id, spec, drafts, idempotency) {
      await stage(id, drafts);
      const routes = JSON.stringify(routesIn(drafts.map((draft) => draft.spec)));
      const fields = JSON.stringify({ spec: JSON.stringify(spec), routes, ...budgetFields(spec) });
      const { earlier, record } = await accept<BatchRecord>({ id, size: drafts.length }, fields, idempotency);
      if (earlier) {
        await redis.unlink(key('intake', id));
        return { earlier };
      }
      // It is accepted now, whatever happens. If this is cut short, a chore finishes it.
      await batches.unfold(id).catch((err: unknown) => log.warn({ err, batch_id: id }, 'The batch will unfold later'));
      return { item: toBatch(record) };
    },
  };
}
