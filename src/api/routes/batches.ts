import { z } from 'zod';
import { failureGroupSchema } from '../../jobs/failures.ts';
import { holdSchema } from '../../jobs/holds.ts';
import { type Batch, batchSchema } from '../../jobs/job.ts';
import { batchPatchSchema } from '../../jobs/submission.ts';
import { syncJobId } from '../../jobs/sync.ts';
import { ValidationError } from '../../jobs/validation.ts';
import { syncJobFor } from '../../planning/base-status.ts';
import { JobValidator } from '../../planning/job-validator.ts';
import { groupFailures } from '../../reports/failures.ts';
import { readHolds } from '../../reports/holds.ts';
import { deleteSideBranch } from '../../workspace/landing/side-branch.ts';
import { BaseStatuses } from '../base-statuses.ts';
import { findCheckedBatch } from '../checked-batch.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { orderedPageQuery, pageBody, pageOf, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const tags = ['batches'];
const response = { 200: batchSchema };

export function batchRoutes(app: App, context: ApiContext): void {
  const { config, store } = context;
  const baseStatuses = new BaseStatuses(context);

  app.get(
    '/batches',
    {
      schema: {
        summary: 'List batches, in order of submission',
        tags,
        querystring: orderedPageQuery,
        response: { 200: pageOf(batchSchema) },
      },
    },
    async ({ query }) => pageBody(await store.batches.list(pageRequest(query))),
  );

  app.get('/batches/:id', { schema: { summary: 'Read a batch', tags, params, response } }, async (request) =>
    baseStatuses.addTo(await findCheckedBatch(context, request.params.id)),
  );

  app.get(
    '/batches/:id/failures',
    {
      schema: {
        summary: 'Group a batch’s dead jobs by cause, largest group first',
        tags,
        params,
        response: { 200: z.object({ items: z.array(failureGroupSchema) }) },
      },
    },
    async (request) => {
      const { id } = await findBatch(store, request.params.id);
      return { items: await groupFailures(id, store.batches.deadJobErrors(id)) };
    },
  );

  app.get(
    '/batches/:id/holds',
    {
      schema: {
        summary: 'Say why a batch’s queued jobs are held up, and until when',
        tags,
        params,
        response: { 200: z.object({ items: z.array(holdSchema) }) },
      },
    },
    async (request) => ({ items: await readHolds(store, await findBatch(store, request.params.id)) }),
  );

  app.patch(
    '/batches/:id',
    {
      schema: {
        summary: 'Pause or resume a batch, or change its concurrency limit or budgets',
        tags,
        params,
        body: batchPatchSchema,
        response,
      },
    },
    async (request) => {
      const { id } = await findBatch(store, request.params.id);
      if (typeof request.body.budget_usd === 'number') {
        const unpriced = new JobValidator(config).unpriced(await store.batches.routes(id));
        if (unpriced.length > 0)
          throw new ValidationError(unpriced.map((detail) => ({ path: ['budget_usd'], detail })));
      }
      await store.batches.update(id, request.body);
      return findBatch(store, id);
    },
  );

  app.post(
    '/batches/:id/cancel',
    { schema: { summary: 'Cancel every job that has not landed', tags, params, response } },
    async (request) => {
      const { id } = await findBatch(store, request.params.id);
      if ((await store.batches.cancel(id)) === 'too_late')
        throw new Problem(409, `${id} has succeeded, so there is nothing to cancel.`);
      request.log.info({ batch_id: id }, 'Batch cancelled');
      const batch = await findBatch(store, id);
      // The reply does not wait, because the repository may be slow or out of reach.
      cleanUpSync(context, batch).catch((err: unknown) =>
        request.log.warn({ err, batch_id: id }, 'The temporary branch of a cancelled sync was not deleted'),
      );
      return batch;
    },
  );
}

async function cleanUpSync({ store, workspaces }: ApiContext, batch: Batch): Promise<void> {
  const job = batch.sync?.state === 'cancelled' && (await syncJobFor(store.jobs, batch));
  if (job) await workspaces.withMirrored(job, (area) => deleteSideBranch(area, syncJobId(batch.id)));
}
