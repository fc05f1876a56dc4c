import { z } from 'zod';
import { type Job, jobSchema } from '../../jobs/job.ts';
import { messageSchema } from '../../jobs/retry.ts';
import { reviewRowSchema } from '../../jobs/review-row.ts';
import { RetryPlanner } from '../../planning/retry-planner.ts';
import { reviewRowOf } from '../../reports/review.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, findJob, idParams as params } from '../lookup.ts';
import { pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const listRoute = {
  summary: 'List a batch’s jobs in order of submission, with the reason to look at each',
  tags: ['batches'],
  params,
  querystring: pageQuery,
  response: { 200: pageOf(reviewRowSchema) },
};
const sendBackRoute = {
  summary: 'Send a succeeded or dead job back to its agent with a message',
  description:
    'The agent keeps its conversation and its files. Work that has landed stays on the branch, and the correction lands as a further commit.',
  tags: ['jobs'],
  params,
  body: z.strictObject({ message: messageSchema('The message is empty. Say what the agent should change') }),
  response: { 200: jobSchema },
};

const noteFor = ({ commits }: Job, message: string): string =>
  [
    'A person has reviewed your work, and sent it back with this message:',
    message,
    `${commits ? 'Your earlier changes have landed, and your workspace has them. ' : ''}Act on the message, and give your final answer again.`,
  ].join('\n\n');

/** The routes for a person who reviews a batch's results. */
export function reviewRoutes(app: App, context: ApiContext): void {
  const { store } = context;

  /** Returns whether the job was queued. */
  async function sendBack(job: Job, message: string): Promise<boolean> {
    if (job.state === 'succeeded') return store.landings.sendBack(job.id, message, noteFor(job, message));
    const [planned] = await new RetryPlanner(context, { job_ids: [job.id], message }).planAll();
    return planned !== undefined && (await store.deadLetters.retry(...planned)).retried === true;
  }

  app.get('/batches/:id/review', { schema: listRoute }, async ({ params, query }) => {
    const { id } = await findBatch(store, params.id);
    const { items, next } = await store.jobs.list({ owner: id }, pageRequest(query));
    // An empty page has reached jobs that have no record yet. None of those has a result.
    return pageBody({ items: items.map(reviewRowOf), next: items.length > 0 ? next : undefined });
  });

  app.post('/jobs/:id/send-back', { schema: sendBackRoute }, async (request) => {
    const job = await findJob(store, request.params.id);
    const { id, parent_id } = job;
    if (parent_id) throw new Problem(409, `${id} is a subagent. Send back its parent, ${parent_id}.`);
    const isQueued = await sendBack(job, request.body.message);
    const current = await findJob(store, id);
    if (!isQueued) throw new Problem(409, refusalOf(current));
    request.log.info({ job_id: id }, 'Job sent back');
    return current;
  });
}

const refusalOf = ({ id, state }: Job): string =>
  state === 'succeeded' || state === 'dead'
    ? `The batch of ${id} was cancelled, so its jobs cannot run again. Submit a new job.`
    : `Only a succeeded or dead job can be sent back. ${id} is ${state}.`;
