import { z } from 'zod';
import { findErrorLine } from '../../jobs/error-line.ts';
import { causeId } from '../../jobs/failures.ts';
import { idOf } from '../../jobs/ids.ts';
import { jobSchema } from '../../jobs/job.ts';
import { REMEDIES } from '../../jobs/remedies.ts';
import { type Retry, retrySchema } from '../../jobs/retry.ts';
import { retryPreviewSchema } from '../../jobs/retry-preview.ts';
import { REASONS } from '../../jobs/states.ts';
import { RetryPlanner } from '../../planning/retry-planner.ts';
import { previewRetry } from '../../planning/retry-preview.ts';
import { groupFailures } from '../../reports/failures.ts';
import { findCheckedBatch } from '../checked-batch.ts';
import type { ApiContext, App } from '../context.ts';
import { findJob, idParams as params, requireRetryTargets } from '../lookup.ts';
import { pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const tags = ['dead letters'];

const groupSchema = z.object({ reason: z.enum(REASONS), count: z.int(), mend: z.string() });
const deadLetterSchema = jobSchema.extend({
  error_summary: z.string().describe('The line of `last_error` that says what went wrong'),
});
const listSchema = pageOf(deadLetterSchema).extend({
  groups: z.array(groupSchema).describe('The number of matching jobs for each reason, largest first'),
});
/** A line that ends in a colon only introduces the cause, such as the reviewer's reason, so the next line joins it. */
function summaryOf(message: string): string {
  const { text, index } = findErrorLine(message);
  const sequel = text.endsWith(':') ? findErrorLine(message.split('\n')[index + 1] ?? '').text : '';
  return `${text} ${sequel}`.trimEnd().toWellFormed();
}

export type DeadLetterList = z.infer<typeof listSchema>;

const listRoute = {
  summary: 'List dead jobs, in the order in which they died',
  tags,
  querystring: pageQuery.extend({ batch_id: idOf('batch').optional(), reason: z.enum(REASONS).optional() }),
  response: { 200: listSchema },
};
const retryRoute = {
  summary: 'Retry dead jobs, with their attempt and turn limits reset',
  description: 'A job is retried if it is dead and matches every selector that is given.',
  tags,
  querystring: z.strictObject({
    dry_run: z
      .enum(['true', 'false'])
      .optional()
      .describe('Retry nothing, and return a `preview` of the selected jobs and of what would stop them at once'),
  }),
  body: retrySchema
    .safeExtend({ cause: causeId.optional().describe('A group of `GET /v1/batches/{id}/failures`') })
    .refine(({ cause, batch_id }) => !cause || batch_id, {
      path: ['cause'],
      error: 'A cause belongs to a batch. Name the batch too',
    }),
  response: { 200: z.object({ retried: z.int(), preview: retryPreviewSchema.optional() }) },
};
const discardRoute = {
  summary: 'Discard a dead job, which cancels it and its dependents',
  tags,
  params,
  response: { 200: jobSchema },
};

export function deadLetterRoutes(app: App, context: ApiContext): void {
  const { store } = context;

  /** Narrows a retry to the jobs that died of one cause. */
  async function narrowToCause({ batch_id = '', job_ids, ...retry }: Retry, cause: string): Promise<Retry> {
    const groups = await groupFailures(batch_id, store.batches.deadJobErrors(batch_id));
    const ids = groups.find((group) => group.cause === cause)?.job_ids ?? [];
    const named = job_ids && new Set(job_ids);
    return { ...retry, batch_id, job_ids: ids.filter((id) => named?.has(id) ?? true) };
  }

  app.get('/dead-letters', { schema: listRoute }, async ({ query }) => {
    const { batch_id: batchId, reason: filterReason } = query;
    const [{ items, next }, counts] = await Promise.all([
      store.deadLetters.list({ batchId, reason: filterReason }, pageRequest(query)),
      store.deadLetters.countByReason(batchId),
    ]);
    const groups = (filterReason ? [filterReason] : REASONS).map((reason) => ({
      reason,
      count: counts[reason] ?? 0,
      mend: REMEDIES[reason].hint,
    }));
    const jobs = items.map(({ job }) => ({
      ...job,
      error_summary: summaryOf(job.last_error?.message ?? ''),
    }));
    return {
      ...pageBody({ items: jobs, next }),
      groups: groups.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count),
    };
  });

  app.post('/dead-letters/retry', { schema: retryRoute }, async (request) => {
    const { cause, ...named } = request.body;
    await requireRetryTargets(store, named);
    const body = cause ? await narrowToCause(named, cause) : named;
    const { job_ids, batch_id, reasons } = body;

    // Every job is validated before any is retried, so that an invalid override changes nothing.
    const selected = await new RetryPlanner(context, body).planAll();
    if (request.query.dry_run === 'true') return { retried: 0, preview: await previewRetry(context, selected) };

    let retried = 0;
    for (const [deadLetter, retry] of selected)
      if ((await store.deadLetters.retry(deadLetter, retry)).retried) retried += 1;
    if (batch_id && !job_ids && !reasons) {
      await findCheckedBatch(context, batch_id);
      await store.batches.recheck(batch_id);
    }
    request.log.info({ retried, batch_id }, 'Dead jobs retried');
    return { retried };
  });

  app.delete('/dead-letters/:id', { schema: discardRoute }, async (request) => {
    const { id, state } = await findJob(store, request.params.id);
    const result = await store.deadLetters.drop(id);
    if (result === 'missing') throw new Problem(404, `${id} is ${state}, and is not in the dead-letter queue.`);
    if (result === 'too_late')
      throw new Problem(409, `${id} still has work on its branch. Revert it first, or skip it.`);
    request.log.info({ job_id: id }, 'Dead job discarded');
    return findJob(store, id);
  });
}
