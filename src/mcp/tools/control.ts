import { z } from 'zod';
import { counted } from '../../client/format.ts';
import { pathOf } from '../../client/ids.ts';
import { nameOf } from '../../client/summaries.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { retrySchema } from '../../jobs/retry.ts';
import { batchPatchSchema } from '../../jobs/submission.ts';
import { headingOf } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { defineTool } from '../tool.ts';

/** The daemon may hold other people's dead jobs, so the lead cannot choose them all. */
const { all: _, ...retryFields } = retrySchema.shape;

export const retry = defineTool({
  name: 'retry',
  description: `Gives dead jobs fresh attempts and turns, from where they stopped, so nothing is paid for twice. Choose \
them with \`job_ids\` or \`batch_id\`, and narrow that with \`reasons\`. Jobs that depend on them go on afterwards.`,
  annotations: { title: 'Retry dead jobs', destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: z
    .strictObject(retryFields)
    .refine(({ job_ids, batch_id }) => job_ids ?? batch_id, 'Choose jobs with `job_ids` or `batch_id`'),
  shown: z.strictObject({
    ...retryFields,
    overrides: z.looseObject({}).optional().describe('Job fields to change, such as model, scope or budget_usd'),
  }),

  async run(body, { client }) {
    const { retried } = await client<{ retried: number }>('POST', '/v1/dead-letters/retry', body);
    return [
      retried > 0 ? `Retrying ${counted(retried, 'job')}.` : 'No dead job matches, so none was retried.',
      ...(body.batch_id ? [headingOf(await client<Batch>('GET', pathOf(body.batch_id)))] : []),
    ];
  },
});

export const skip = defineTool({
  name: 'skip',
  description: 'Gives up on a dead or queued job for good, and lets the jobs that depend on it go on without it.',
  annotations: { title: 'Skip a job', destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: z.strictObject({ job_id: idOf('job') }),

  async run({ job_id }, { client }) {
    return [`Skipped ${nameOf(await client<Job>('POST', `${pathOf(job_id)}/skip`))}. Its dependents go on.`];
  },
});

export const cancel = defineTool({
  name: 'cancel',
  description: `Stops a job with the jobs that depend on it, or all of a batch, for good. What has landed stays. To stop \
a batch for a while, pause it with update_batch.`,
  annotations: { title: 'Cancel', destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: z.strictObject({ id: jobOrBatchId }),

  async run({ id }, { client }) {
    const item = await client<Job | Batch>('POST', `${pathOf(id)}/cancel`);
    return ['counts' in item ? headingOf(item) : `Cancelled ${nameOf(item)}, with any jobs that depend on it.`];
  },
});

export const updateBatch = defineTool({
  name: 'update_batch',
  description: `Pauses a batch, resumes it (as after its canary), or changes its cap or its budgets. Null removes a \
limit. After raising a budget, retry the jobs that it stopped.`,
  annotations: {
    title: 'Pause, resume or re-budget',
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: false,
  },
  input: z.strictObject({ batch_id: idOf('batch'), ...batchPatchSchema.shape }),

  async run({ batch_id, ...patch }, { client }) {
    return ['Changed.', headingOf(await client<Batch>('PATCH', pathOf(batch_id), patch))];
  },
});
