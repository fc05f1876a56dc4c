import { z } from 'zod';
import { idOf } from '../../jobs/ids.ts';
import { jobSchema } from '../../jobs/job.ts';
import { LIMITS } from '../../jobs/limits.ts';
import { FLAG_FILTERS } from '../../jobs/result-counts.ts';
import { JOB_STATES } from '../../jobs/states.ts';
import { GitError } from '../../workspace/errors.ts';
import { targetOf } from '../../workspace/target.ts';
import type { ApiContext, App } from '../context.ts';
import { findJob, idParams as params } from '../lookup.ts';
import { orderedPageQuery, pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const tags = ['jobs'];

const listQuery = orderedPageQuery
  .extend({
    batch_id: idOf('batch').optional(),
    parent_id: idOf('job').optional(),
    state: z.enum(JOB_STATES).optional(),
    flag: z
      .enum(FLAG_FILTERS)
      .optional()
      .describe('Only the succeeded jobs with this kind of flag, or with `any` flag'),
    q: z
      .string()
      .max(LIMITS.searchLength, `Search for at most ${LIMITS.searchLength} characters`)
      .optional()
      .describe(
        'Only the jobs with this text, in any case, in their id, key, prompt, scope, changed files or errors. ' +
          'One request searches a limited number of jobs, so a page may be empty and still have a `next_cursor`',
      ),
  })
  .refine(
    (query) => !query.batch_id || !query.parent_id,
    'Give `batch_id` or `parent_id`: a child job is listed only under its parent',
  );

const entrySchema = z
  .object({
    type: z.enum(['start', 'reply', 'input']),
    messages: z.array(z.record(z.string(), z.unknown())).describe('In the provider’s own format'),
  })
  .meta({ additionalProperties: true });

export function jobRoutes(app: App, { store, workspaces }: ApiContext): void {
  app.get(
    '/jobs',
    {
      schema: {
        summary: 'List or search jobs, in order of submission',
        tags,
        querystring: listQuery,
        response: { 200: pageOf(jobSchema) },
      },
    },
    async ({ query }) => {
      const { parent_id, batch_id, state, flag, q } = query;
      const filter = { owner: parent_id ?? batch_id, state, flag, text: q };
      return pageBody(await store.jobs.list(filter, pageRequest(query)));
    },
  );

  app.get('/jobs/:id', { schema: { summary: 'Read a job', tags, params, response: { 200: jobSchema } } }, (request) =>
    findJob(store, request.params.id),
  );

  app.get(
    '/jobs/:id/transcript',
    {
      schema: {
        summary: 'Read a job’s transcript, in the provider’s format',
        tags,
        params,
        querystring: pageQuery,
        response: { 200: pageOf(entrySchema) },
      },
    },
    async (request) => {
      const { id } = await findJob(store, request.params.id);
      return pageBody(await store.jobs.transcript(id, pageRequest(request.query, 1000)));
    },
  );

  app.get(
    '/jobs/:id/diff',
    {
      schema: {
        summary: 'Read a job’s changes, as they landed or as of its last checkpoint, as a patch for `git apply`',
        tags,
        params,
        produces: ['text/x-diff'],
      },
    },
    async (request, reply) => {
      const job = await findJob(store, request.params.id);
      const [target, snapshot, commits] = [
        targetOf(job),
        await store.jobs.ownSnapshot(job.id),
        await store.jobs.commits(job.id),
      ];
      // Commits take precedence, because the snapshot of a job in rework holds only the changes since it landed.
      const pendingDiff =
        target && commits.length > 0
          ? workspaces.diffOfCommits(target, commits)
          : snapshot && workspaces.diff(target, snapshot);
      const patch = await pendingDiff?.catch(explainGitError);
      return reply.type('text/x-diff; charset=utf-8').send(patch ?? '');
    },
  );
}

function explainGitError(error: unknown): never {
  if (!(error instanceof GitError)) throw error;
  throw new Problem(502, `The diff needs the job's repository, which could not be read. ${error.message}`);
}
