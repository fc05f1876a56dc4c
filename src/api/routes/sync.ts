import { z } from 'zod';
import { batchSchema } from '../../jobs/job.ts';
import { readBaseStatus, syncJobFor } from '../../planning/base-status.ts';
import { InvalidTarget } from '../../workspace/errors.ts';
import type { ApiContext, App } from '../context.ts';
import { asGitProblem } from '../git-problem.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { Problem } from '../problem.ts';

const syncRoute = {
  summary: 'Merge the base’s new commits into a batch’s result branch',
  description:
    'The batch runs until the merge has landed and `final_verify` has run again. It answers 200 if there is nothing to merge, and is safe to repeat.',
  tags: ['batches'],
  params,
  querystring: z.strictObject({
    dry_run: z.enum(['true', 'false']).optional().describe('Only return the batch with its `base_status`'),
  }),
  body: z.strictObject({}),
  response: { 200: batchSchema, 202: batchSchema },
};

function explainFailure(error: unknown): never {
  if (error instanceof InvalidTarget) throw new Problem(error.field === 'repo' ? 502 : 409, error.message);
  throw asGitProblem(error);
}

export function syncRoutes(app: App, { store, workspaces }: ApiContext): void {
  app.post('/batches/:id/sync', { schema: syncRoute }, async (request, reply) => {
    const batch = await findBatch(store, request.params.id);
    const { id, sync } = batch;
    const job = await syncJobFor(store.jobs, batch);
    if (!job)
      throw new Problem(
        409,
        `${id} has no result branch: its jobs have no repository, or each names a branch of its own.`,
      );
    const base_status = await readBaseStatus(workspaces, batch, job).catch(explainFailure);
    const isUpToDate = base_status.behind === 0 && (!sync || sync.state === 'done');
    if (request.query.dry_run === 'true' || isUpToDate) return { ...batch, base_status };

    if (base_status.is_rewritten) {
      throw new Problem(
        409,
        `${job.base ?? 'HEAD'} no longer has the commit ${sync?.base_commit ?? job.base_commit}, so a merge would keep commits that ` +
          `were removed from it. Check out the batch's base if HEAD is another branch, or else rebase ${job.branch} yourself.`,
      );
    }
    if (!(await store.syncs.request(id, base_status.commit, job)))
      throw new Problem(409, `${id} is cancelled. Merge the base into ${job.branch} yourself.`);
    request.log.info({ batch_id: id, commit: base_status.commit }, 'Sync requested');
    return reply.code(202).send({ ...(await findBatch(store, id)), base_status });
  });
}
