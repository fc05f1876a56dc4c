import { z } from 'zod';
import { batchSchema, jobSchema } from '../../jobs/job.ts';
import { planSchema } from '../../jobs/plan.ts';
import { addJobsSchema, batchInputSchema, jobInputSchema } from '../../jobs/submission.ts';
import { dryRun } from '../../planning/dry-run.ts';
import { newPlanner, planAddedJobs, planBatch } from '../../planning/plan-batch.ts';
import { BatchChanged } from '../../store/jobs/submissions.ts';
import type { ApiContext, App } from '../context.ts';
import { idempotencyHeaders as headers, submitIdempotently } from '../idempotency.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { Problem } from '../problem.ts';

const querystring = z.strictObject({
  dry_run: z
    .enum(['true', 'false'])
    .optional()
    .describe('Validate the submission and return its plan, without running it'),
});

const jobRoute = {
  summary: 'Submit a job',
  tags: ['jobs'],
  headers,
  querystring,
  body: jobInputSchema,
  response: { 200: planSchema, 201: jobSchema },
};
const batchRoute = {
  summary: 'Submit a batch. Either all of its jobs are accepted or none are',
  tags: ['batches'],
  headers,
  querystring,
  body: batchInputSchema,
  response: { 200: planSchema, 201: batchSchema },
};
const addRoute = {
  summary: 'Add jobs to a batch',
  tags: ['batches'],
  headers,
  params,
  body: addJobsSchema,
  response: { 201: batchSchema },
};

export function submitRoutes(app: App, context: ApiContext): void {
  const { store } = context;

  app.post('/jobs', { schema: jobRoute }, async (request, reply) => {
    const plan = async () => (await newPlanner(context)).job(request.body);
    if (request.query.dry_run === 'true') return dryRun(context, { newJobs: [await plan()], order: [0] });

    const job = await submitIdempotently(
      context,
      request,
      reply,
      (id) => store.jobs.get(id),
      async (idempotency) => store.submissions.job(await plan(), idempotency),
    );
    request.log.info({ job_id: job.id }, 'Job accepted');
    return reply.code(201).header('location', `/v1/jobs/${job.id}`).send(job);
  });

  app.post('/batches', { schema: batchRoute }, async (request, reply) => {
    if (request.query.dry_run === 'true') return dryRun(context, (await planBatch(context, request.body)).jobs);

    const batch = await submitIdempotently(
      context,
      request,
      reply,
      (earlierId) => store.batches.get(earlierId),
      async (idempotency) => {
        const planned = await planBatch(context, request.body);
        return store.submissions.batch(planned, planned.jobs, idempotency);
      },
    );
    request.log.info({ batch_id: batch.id }, 'Batch accepted');
    return reply.code(201).header('location', `/v1/batches/${batch.id}`).send(batch);
  });

  app.post('/batches/:id/jobs', { schema: addRoute }, async (request, reply) => {
    const batch = await submitIdempotently(
      context,
      request,
      reply,
      (id) => store.batches.get(id),
      async (idempotency) => {
        // Plans again if another request changed the batch in the meantime, because it may have added the same keys.
        for (;;) {
          const existing = await findBatch(store, request.params.id);
          const { id } = existing;
          const members = await store.batches.members(id);
          if (members.cancelled)
            throw new Problem(409, `${id} is cancelled. Submit a new batch, with the same \`branch\` if you like.`);
          const planned = await planAddedJobs(context, existing, members, request.body);
          try {
            return await store.submissions.add(id, members, planned, idempotency);
          } catch (error) {
            if (!(error instanceof BatchChanged)) throw error;
          }
        }
      },
    );
    request.log.info({ batch_id: batch.id }, 'Jobs added to a batch');
    return reply.code(201).send(batch);
  });
}
