import { createHash } from 'node:crypto';
import { z } from 'zod';
import { retentionMs } from '../../config/config.ts';
import { batchSchema, jobSchema } from '../../jobs/job.ts';
import { batchInputSchema, jobInputSchema } from '../../jobs/submission.ts';
import type { Accepted, Earlier, Idempotency } from '../../store/intake.ts';
import type { ApiContext, App } from '../context.ts';
import { Planner } from '../planner.ts';
import { Problem } from '../problem.ts';

const headers = z.looseObject({
  'idempotency-key': z
    .string()
    .min(1)
    .max(1024)
    .optional()
    .describe('Repeating a request with its key gives the same object'),
});

/** Two bodies that differ only in spacing or in the order of their fields are the same request. */
function fingerprintOf(body: unknown): string {
  const sorted = (_name: string, value: unknown): unknown =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return createHash('sha256').update(JSON.stringify(body, sorted)).digest('base64url');
}

export function submitRoutes(app: App, { config, store, workspaces }: ApiContext): void {
  /** The key is looked up first, because a repeat must succeed even if the repository has changed since. */
  async function submit<Item>(
    key: string | undefined,
    body: unknown,
    find: (id: string) => Promise<Item | undefined>,
    accept: (planner: Planner, idempotency?: Idempotency) => Promise<Accepted<Item>>,
  ): Promise<Item> {
    const idempotency =
      key === undefined ? undefined : { key, fingerprint: fingerprintOf(body), ttlMs: retentionMs(config) };
    async function replay({ id, fingerprint }: Earlier): Promise<Item> {
      const item = fingerprint === idempotency?.fingerprint ? await find(id) : undefined;
      if (item) return item;
      throw new Problem(
        422,
        `This Idempotency-Key was used for ${id}, with another body. Use a new key for a new request.`,
      );
    }

    const [earlier, limits] = await Promise.all([
      key === undefined ? undefined : store.intake.earlier(key),
      store.limits.read(),
    ]);
    if (earlier) return replay(earlier);
    const accepted = await accept(
      new Planner(config, workspaces, limits?.inForce.daily_budget_usd !== undefined),
      idempotency,
    );
    return accepted.earlier ? replay(accepted.earlier) : accepted.item;
  }

  app.post(
    '/jobs',
    {
      schema: { summary: 'Submit a job', tags: ['jobs'], headers, body: jobInputSchema, response: { 201: jobSchema } },
    },
    async (request, reply) => {
      const job = await submit(
        request.headers['idempotency-key'],
        request.body,
        (id) => store.jobs.get(id),
        async (planner, idempotency) => store.intake.job(await planner.job(request.body), idempotency),
      );
      request.log.info({ job_id: job.id }, 'Job accepted');
      return reply.code(201).header('location', `/v1/jobs/${job.id}`).send(job);
    },
  );

  app.post(
    '/batches',
    {
      schema: {
        summary: 'Submit a batch, whole or not at all',
        tags: ['batches'],
        headers,
        body: batchInputSchema,
        response: { 201: batchSchema },
      },
    },
    async (request, reply) => {
      const batch = await submit(
        request.headers['idempotency-key'],
        request.body,
        (id) => store.batches.get(id),
        async (planner, idempotency) => {
          const { id, spec, drafts } = await planner.batch(request.body);
          return store.intake.batch(id, spec, drafts, idempotency);
        },
      );
      request.log.info({ batch_id: batch.id, jobs: request.body.jobs.length }, 'Batch accepted');
      return reply.code(201).header('location', `/v1/batches/${batch.id}`).send(batch);
    },
  );
}
