import { z } from 'zod';
import { idOf } from '../../jobs/ids.ts';
import { jobSchema } from '../../jobs/job.ts';
import { REMEDIES } from '../../jobs/remedies.ts';
import { retrySchema } from '../../jobs/retry.ts';
import { REASONS } from '../../jobs/states.ts';
import { RetryPlanner } from '../../planning/retry-planner.ts';
import type { ApiContext, App } from '../context.ts';
import { findJob, idParams as params, requireRetryTargets } from '../lookup.ts';
import { pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const tags = ['dead letters'];

const groupSchema = z.object({ reason: z.enum(REASONS), count: z.int(), mend: z.string() });
const listSchema = pageOf(jobSchema).extend({
  groups: z.array(groupSchema).describe('All that match, by reason, most first'),
});
export type DeadLetterList = z.infer<typeof listSchema>;

const listRoute = {
  summary: 'List dead jobs, in order of death',
  tags,
  querystring: pageQuery.extend({ batch_id: idOf('batch').optional(), reason: z.enum(REASONS).optional() }),
  response: { 200: listSchema },
};
const retryRoute = {
  summary: 'Give dead jobs fresh attempts and turns',
  description: 'A job is chosen if it is dead and matches every selector that is given.',
  tags,
  body: retrySchema,
  response: { 200: z.object({ retried: z.int() }) },
};
const dropRoute = {
  summary: 'Drop a dead job, which cancels it and its dependents',
  tags,
  params,
  response: { 200: jobSchema },
};

export function deadLetterRoutes(app: App, context: ApiContext): void {
  const { store } = context;

  app.get('/dead-letters', { schema: listRoute }, async ({ query }) => {
    const { batch_id: batchId, reason: only } = query;
    const [{ items, next }, counts] = await Promise.all([
      store.deadLetters.list({ batchId, reason: only }, pageRequest(query)),
      store.deadLetters.countByReason(batchId),
    ]);
    const groups = (only ? [only] : REASONS).map((reason) => ({
      reason,
      count: counts[reason] ?? 0,
      mend: REMEDIES[reason].hint,
    }));
    return {
      ...pageBody({ items: items.map(({ job }) => job), next }),
      groups: groups.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count),
    };
  });

  app.post('/dead-letters/retry', { schema: retryRoute }, async (request) => {
    const { job_ids, batch_id, reasons } = request.body;
    await requireRetryTargets(store, request.body);

    // Every job is checked before any is retried, so that a bad override changes nothing.
    const chosen = await new RetryPlanner(context, request.body).planAll();

    let retried = 0;
    for (const [letter, revival] of chosen) if ((await store.deadLetters.retry(letter, revival)).retried) retried += 1;
    if (batch_id && !job_ids && !reasons) await store.batches.recheck(batch_id);
    request.log.info({ retried, batch_id }, 'Dead jobs retried');
    return { retried };
  });

  app.delete('/dead-letters/:id', { schema: dropRoute }, async (request) => {
    const { id, state } = await findJob(store, request.params.id);
    const ruling = await store.deadLetters.drop(id);
    if (ruling === 'missing') throw new Problem(404, `${id} is ${state}, and is not in the dead-letter queue.`);
    if (ruling === 'too_late')
      throw new Problem(409, `${id} still has work on its branch. Revert it first, or skip it.`);
    request.log.info({ job_id: id }, 'Dead job dropped');
    return findJob(store, id);
  });
}
