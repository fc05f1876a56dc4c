import { z } from 'zod';
import { jobSchema } from '../../jobs/job.ts';
import { truncate } from '../../jobs/text.ts';
import { PushInDoubt, PushRefused } from '../../workspace/branches.ts';
import { jobLabel, type RevertResult, revert } from '../../workspace/reverter.ts';
import type { ApiContext, App } from '../context.ts';
import { asGitProblem } from '../git-problem.ts';
import { findJob, idParams as params } from '../lookup.ts';
import { Problem } from '../problem.ts';

const common = { tags: ['jobs'], params, response: { 200: jobSchema } };
const cascade = 'Also revert the job’s landed dependents';

const revertRoute = {
  ...common,
  summary: 'Revert a landed job with a new commit, and move the job to the dead-letter queue',
  querystring: z.strictObject({ cascade: z.enum(['true', 'false']).optional().describe(cascade) }),
  body: z.strictObject({ cascade: z.boolean().optional().describe(cascade) }),
};

const MANUAL_REVERT = {
  reason: 'reverted',
  message: 'The job was reverted on request. Retry it with a message, or skip it.',
  note: 'Your work was taken off the branch on request. Your workspace still has it. Fix it, and give your final answer again.',
} as const;

function conflictMessage(id: string, reverted: Exclude<RevertResult, { kind: 'done' }>): string {
  switch (reverted.kind) {
    case 'has_dependents':
      return `These jobs depend on ${id} and have landed: ${truncate(reverted.dependents.map(jobLabel).join(', '), 20_000)}. Revert them first, or revert this job with \`cascade\`, which reverts them too.`;
    case 'conflict':
      return `Later commits build on the changes to ${truncate(reverted.files.join(', '), 2000)}. Revert the jobs that made those commits first.`;
    case 'busy':
      return `${id}, or other work on its branch, is still landing. Try again in a moment.`;
  }
}

function explainGitFailure(error: unknown): never {
  if (error instanceof PushRefused) throw new Problem(409, error.message);
  if (error instanceof PushInDoubt) throw new Problem(502, `${error.message} Sluice keeps trying.`);
  throw asGitProblem(error);
}

/** Cancel, skip and revert for a single job. */
export function jobActionRoutes(app: App, { store, workspaces, branches }: ApiContext): void {
  app.post(
    '/jobs/:id/cancel',
    { schema: { ...common, summary: 'Cancel a job, its children and its dependents' } },
    async (request) => {
      const { id } = await findJob(store, request.params.id);
      if ((await store.jobs.cancel(id)) === 'too_late') {
        throw new Problem(
          409,
          `${id} has finished or is landing, so it can no longer be cancelled. A landed job can be reverted.`,
        );
      }
      request.log.info({ job_id: id }, 'Job cancelled');
      return findJob(store, id);
    },
  );

  app.post(
    '/jobs/:id/skip',
    { schema: { ...common, summary: 'Skip a dead or queued job, so that its dependents can run' } },
    async (request) => {
      const { id } = await findJob(store, request.params.id);
      const result = await store.jobs.skip(id);
      const job = await findJob(store, id);
      if (result === 'too_late') {
        throw new Problem(
          409,
          `Only a dead job, or a queued one that has not landed, can be skipped. ${id} is ${job.state}.`,
        );
      }
      request.log.info({ job_id: id }, 'Job skipped');
      return job;
    },
  );

  app.post('/jobs/:id/revert', { schema: revertRoute }, async (request) => {
    const { id, state } = await findJob(store, request.params.id);
    if ((await store.jobs.commits(id)).length === 0)
      throw new Problem(409, `${id} is ${state} and has no commit on a branch, so there is nothing to revert.`);
    const revertRequest = {
      jobId: id,
      rejection: MANUAL_REVERT,
      cascade: request.body.cascade ?? request.query.cascade === 'true',
    };
    const reverted = await revert({ ...store, workspaces, branches }, revertRequest).catch(explainGitFailure);
    if (reverted.kind !== 'done') throw new Problem(409, conflictMessage(id, reverted));
    request.log.info({ job_id: id }, 'Job reverted');
    return findJob(store, id);
  });
}
