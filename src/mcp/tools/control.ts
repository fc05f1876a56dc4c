import { z } from 'zod';
import { counted } from '../../client/format.ts';
import { pathOf } from '../../client/ids.ts';
import { nameOf } from '../../client/summaries.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { retrySchema } from '../../jobs/retry.ts';
import { batchPatchSchema } from '../../jobs/submission.ts';
import { batchHeading } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { defineTool } from '../tool.ts';

/** `all` is omitted, because the daemon may hold other people's dead jobs. */
const { all: _, ...retryFields } = retrySchema.shape;

export const retry = defineTool({
  name: 'retry',
  description: `Resumes dead jobs from where they stopped, with fresh attempts and turns, so nothing is paid for twice. Choose \
them with \`job_ids\` or \`batch_id\`, and narrow that with \`reasons\`. Jobs that depend on them run afterwards.`,
  annotations: { title: 'Retry dead jobs', destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: z
    .strictObject(retryFields)
    .refine(({ job_ids, batch_id }) => job_ids ?? batch_id, 'Choose jobs with `job_ids` or `batch_id`'),
  publishedInput: z.strictObject({
    ...retryFields,
    overrides: z.looseObject({}).optional().describe('Job fields to change, such as model, scope or budget_usd'),
  }),

  async run(body, { client }) {
    const { retried } = await client<{ retried: number }>('POST', '/v1/dead-letters/retry', body);
    return [
      retried > 0 ? `Retrying ${counted(retried, 'job')}.` : 'No dead job matches, so none was retried.',
      ...(body.batch_id ? [batchHeading(await client<Batch>('GET', pathOf(body.batch_id)))] : []),
    ];
  },
});

export const skip = defineTool({
  name: 'skip',
  description: 'Permanently skips a dead or queued job, and lets the jobs that depend on it run without it.',
  annotations: { title: 'Skip a job', destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: z.strictObject({ job_id: idOf('job') }),

  async run({ job_id }, { client }) {
    return [`Skipped ${nameOf(await client<Job>('POST', `${pathOf(job_id)}/skip`))}. Its dependents can now run.`];
  },
});

export const cancel = defineTool({
  name: 'cancel',
  description: `Permanently stops a job and its dependents, or a whole batch. Landed work stays. To stop \
a batch for a while, pause it with update_batch.`,
  annotations: { title: 'Cancel', destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: z.strictObject({ id: jobOrBatchId }),

  async run({ id }, { client }) {
    const item = await client<Job | Batch>('POST', `${pathOf(id)}/cancel`);
    return ['counts' in item ? batchHeading(item) : `Cancelled ${nameOf(item)}, with any jobs that depend on it.`];
  },
});

export const updateBatch = defineTool({
  name: 'update_batch',
  description: `Pauses a batch, resumes it (as after its canary), or changes its cap or its budgets. Null removes a \
limit. After raising a budget, retry the jobs that it stopped.`,
  annotations: {
    title: 'Pause, resume or change limits',
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: false,
  },
  input: z.strictObject({ batch_id: idOf('batch'), ...batchPatchSchema.shape }),

  async run({ batch_id, ...patch }, { client }) {
    return ['Changed.', batchHeading(await client<Batch>('PATCH', pathOf(batch_id), patch))];
  },
});
