import { z } from 'zod';
import { batchSchema } from '../../jobs/job.ts';
import { publicationPlanSchema, publishOptionsSchema, publishRequestSchema } from '../../jobs/publication.ts';
import { streamDiff } from '../../publishing/diff.ts';
import { PublishError } from '../../publishing/errors.ts';
import { resultTargetOf } from '../../publishing/jobs.ts';
import type { ApiContext, App } from '../context.ts';
import { asGitProblem } from '../git-problem.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { Problem } from '../problem.ts';

const tags = ['batches'];
const flag = z.enum(['true', 'false']).optional();

const diffRoute = {
  summary: 'Read a batch’s whole change against its base, as a patch for `git apply`',
  tags,
  params,
  querystring: z.strictObject({ stat: flag.describe('List the files with their counts of changed lines instead') }),
  produces: ['text/x-diff', 'text/plain'],
};

const publishRoute = {
  summary: 'Divide a batch’s result branch into parts, push them, and open pull requests',
  description: 'It runs in the background, and the batch’s `publication` shows how far it is. It is safe to repeat.',
  tags,
  params,
  querystring: z.strictObject({ dry_run: flag.describe('Return the parts, without pushing or opening anything') }),
  body: publishRequestSchema,
  response: { 200: publicationPlanSchema, 202: batchSchema },
};

const optionsRoute = {
  summary: 'List the forges to which a batch can be published, with its last request to publish',
  tags,
  params,
  response: { 200: publishOptionsSchema },
};

function explainFailure(error: unknown): never {
  if (error instanceof PublishError) throw new Problem(409, error.message);
  throw asGitProblem(error);
}

/** The routes that take a batch's result branch to its reviewers. */
export function publishRoutes(app: App, { config, store, workspaces, publisher }: ApiContext): void {
  app.get('/batches/:id/diff', { schema: diffRoute }, async (request, reply) => {
    const target = await resultTargetOf(store.jobs, await findBatch(store, request.params.id)).catch(explainFailure);
    const [format, type] =
      request.query.stat === 'true' ? (['stat', 'plain'] as const) : (['patch', 'x-diff'] as const);
    await streamDiff(workspaces, target, format, async (diff) => {
      await reply.type(`text/${type}; charset=utf-8`).send(diff);
    }).catch(explainFailure);
    return reply;
  });

  app.get('/batches/:id/publish', { schema: optionsRoute }, async (request) => {
    const { id } = await findBatch(store, request.params.id);
    return { forges: Object.keys(config.forges), last_request: await store.publications.lastRequest(id) };
  });

  app.post('/batches/:id/publish', { schema: publishRoute }, async (request, reply) => {
    const batch = await findBatch(store, request.params.id);
    if (request.query.dry_run === 'true') return publisher.plan(batch, request.body).catch(explainFailure);
    await publisher.request(batch, request.body).catch(explainFailure);
    request.log.info({ batch_id: batch.id }, 'Publication requested');
    return reply.code(202).send(await findBatch(store, batch.id));
  });
}
