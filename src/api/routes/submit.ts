import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { submissionSchema, updatePlanSchema, updateWarningsSchema } from '../../jobs/batch-update.ts';
import { type Batch, batchSchema, jobSchema } from '../../jobs/job.ts';
import { planSchema } from '../../jobs/plan.ts';
import { addJobsSchema, batchInputSchema, jobInputSchema } from '../../jobs/submission.ts';
import { dryRun } from '../../planning/dry-run.ts';
import { planAddedJobs, planBatch, planJob } from '../../planning/plan-batch.ts';
import { planUpdate } from '../../planning/update/plan-update.ts';
import { MAX_INPUT_BYTES } from '../../store/jobs/batch-inputs.ts';
import type { BatchMembers } from '../../store/jobs/batches.ts';
import { BatchChanged } from '../../store/jobs/submissions.ts';
import type { ApiContext, App } from '../context.ts';
import {
  idempotencyHeaders as headers,
  type KeyedRequest,
  type PlanAndCommit,
  submitIdempotently,
} from '../idempotency.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { Problem } from '../problem.ts';

const querystring = z.strictObject({
  dry_run: z
    .enum(['true', 'false'])
    .optional()
    .describe('Validate the submission and return its plan, without running it'),
});

const warned = {
  warnings: z
    .array(z.string())
    .optional()
    .describe('Input that was accepted but is probably a mistake. Left out if there is none'),
};
const acceptedSchema = batchSchema.extend(warned);
export type AcceptedBatch = z.infer<typeof acceptedSchema>;

const withWarnings = <Item>(item: Item, warnings: string[]): Item & { warnings?: string[] } => ({
  ...item,
  ...(warnings.length > 0 && { warnings }),
});

const jobRoute = {
  summary: 'Submit a job',
  tags: ['jobs'],
  headers,
  querystring,
  body: jobInputSchema,
  response: { 200: planSchema, 201: jobSchema.extend(warned) },
};
const batchRoute = {
  summary: 'Submit a batch. Either all of its jobs are accepted or none are',
  tags: ['batches'],
  headers,
  querystring,
  body: batchInputSchema,
  response: { 200: planSchema, 201: acceptedSchema },
};
const addRoute = {
  summary: 'Add jobs to a batch',
  tags: ['batches'],
  headers,
  params,
  body: addJobsSchema,
  response: { 201: acceptedSchema },
};

const updatedSchema = batchSchema.extend({ warnings: updateWarningsSchema });
export type UpdatedBatch = z.infer<typeof updatedSchema>;

const updateRoute = {
  summary: 'Update a batch by submitting the whole of it again',
  description: 'Jobs are matched by `key`. Landed and running jobs stay as they are.',
  tags: ['batches'],
  headers,
  params,
  querystring: querystring.extend({
    if_revision: z.coerce
      .number()
      .int()
      .nonnegative()
      .optional()
      .describe('Answer 409 if the batch has been updated or added to since its submission had this `revision`'),
    if_digest: z
      .string()
      .optional()
      .describe('Answer 409 unless the update makes the changes of the dry run that had this `digest`'),
  }),
  body: batchInputSchema,
  response: { 200: z.union([updatedSchema, updatePlanSchema]) },
};
const submissionRoute = {
  summary: 'Read a batch as it was submitted, to edit it for an update',
  description: 'It answers 409 if the submission is not kept.',
  tags: ['batches'],
  params,
  response: { 200: submissionSchema },
};

export function submitRoutes(app: App, context: ApiContext): void {
  const { store } = context;

  const submitToBatch = (request: KeyedRequest, reply: FastifyReply, plan: PlanAndCommit<Batch>) =>
    submitIdempotently(context, request, reply, (id) => store.batches.get(id), plan);

  /** Calls `use` with the batch as it is now, and again if another request has changed the batch in the meantime. */
  async function withBatch<Result>(
    requestedId: string,
    use: (batch: Batch, members: BatchMembers) => Promise<Result>,
  ): Promise<Result> {
    const { id } = await findBatch(store, requestedId);
    for (;;) {
      // The revision is read first, so that it covers everything that is read after it.
      const members = await store.batches.members(id);
      if (members.cancelled)
        throw new Problem(409, `${id} is cancelled. Submit a new batch, with the same \`branch\` if you like.`);
      try {
        return await use(await findBatch(store, id), members);
      } catch (error) {
        if (!(error instanceof BatchChanged)) throw error;
      }
    }
  }

  app.post('/jobs', { schema: jobRoute }, async (request, reply) => {
    if (request.query.dry_run === 'true') return dryRun(context, await planJob(context, request.body));

    const { item: job, warnings } = await submitIdempotently(
      context,
      request,
      reply,
      (id) => store.jobs.get(id),
      async (commit) => {
        const planned = await planJob(context, request.body);
        return commit(planned.warnings, (idempotency) => store.submissions.job(planned.newJobs[0], idempotency));
      },
    );
    request.log.info({ job_id: job.id }, 'Job accepted');
    return reply.code(201).header('location', `/v1/jobs/${job.id}`).send(withWarnings(job, warnings));
  });

  app.post('/batches', { schema: batchRoute }, async (request, reply) => {
    if (request.query.dry_run === 'true') return dryRun(context, (await planBatch(context, request.body)).jobs);

    const { item: batch, warnings } = await submitToBatch(request, reply, async (commit) => {
      const planned = await planBatch(context, request.body);
      return commit(planned.jobs.warnings, (idempotency) =>
        store.submissions.batch(planned, planned.jobs, idempotency),
      );
    });
    request.log.info({ batch_id: batch.id }, 'Batch accepted');
    return reply.code(201).header('location', `/v1/batches/${batch.id}`).send(withWarnings(batch, warnings));
  });

  app.post('/batches/:id/jobs', { schema: addRoute }, async (request, reply) => {
    const { item: batch, warnings } = await submitToBatch(request, reply, (commit) =>
      withBatch(request.params.id, async (existing, members) => {
        const planned = await planAddedJobs(context, existing, members, request.body);
        return commit(planned.warnings, (idempotency) =>
          store.submissions.add(existing.id, members, { ...planned, input: request.body }, idempotency),
        );
      }),
    );
    request.log.info({ batch_id: batch.id }, 'Jobs added to a batch');
    return reply.code(201).send(withWarnings(batch, warnings));
  });

  app.get('/batches/:id/submission', { schema: submissionRoute }, (request) =>
    withBatch(request.params.id, async ({ id }, { revision, input }) => {
      const batch = await input();
      if (batch) return { revision, batch };
      throw new Problem(
        409,
        `The submission of ${id} is not kept, because an older release stored it or it is over ${MAX_INPUT_BYTES / 2 ** 20} MiB. ` +
          `Edit its batch file, and run \`sluice run FILE --update ${id}\`.`,
      );
    }),
  );

  app.put('/batches/:id', { schema: updateRoute }, async (request, reply) => {
    const { if_revision, if_digest } = request.query;
    async function plan(existing: Batch, members: BatchMembers) {
      if (if_revision !== undefined && if_revision !== members.revision)
        throw new Problem(409, `${existing.id} has been updated or added to since you read it. Read it again.`);
      const planned = await planUpdate(context, existing, members, request.body);
      if (if_digest !== undefined && if_digest !== planned.plan.digest)
        throw new Problem(409, 'The update would no longer make the changes that were previewed. Preview it again.');
      return planned;
    }
    if (request.query.dry_run === 'true') return (await withBatch(request.params.id, plan)).plan;

    const { item: batch, warnings } = await submitToBatch(request, reply, (commit) =>
      withBatch(request.params.id, async (existing, members) => {
        const planned = await plan(existing, members);
        return commit(planned.plan.warnings, (idempotency) =>
          store.submissions.update(existing.id, members, planned.update, idempotency),
        );
      }),
    );
    request.log.info({ batch_id: batch.id, ...batch.last_update }, 'Batch updated');
    return { ...batch, warnings };
  });
}
