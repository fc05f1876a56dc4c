import { z } from 'zod';
import { counted } from '../../client/format.ts';
import { pathOf } from '../../client/ids.ts';
import { fetchStepsAfter } from '../../client/next-steps/fetch.ts';
import { nameOf } from '../../client/summaries.ts';
import { causeId } from '../../jobs/failures.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { retrySchema } from '../../jobs/retry.ts';
import { batchPatchSchema } from '../../jobs/submission.ts';
import { batchHeading } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { describeNextSteps, describeSteps } from '../next-steps.ts';
import { defineTool } from '../tool.ts';

/** `all` is omitted, because the daemon may hold other people's dead jobs. */
const { all: _, ...selectors } = retrySchema.shape;
const retryFields = { ...selectors, cause: causeId.optional() };

export const retry = defineTool({
  name: 'retry',
  description: `Resumes dead jobs from where they stopped, with fresh attempts and turns, so nothing is paid for twice. Choose \
them with \`job_ids\` or \`batch_id\`, and narrow that with \`reasons\` or a \`cause\` from \`failures\`. Jobs that depend on them run afterwards.`,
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
    const batch = body.batch_id && (await client<Batch>('GET', pathOf(body.batch_id)));
    const subject = batch || body.job_ids?.[0];
    return [
      retried > 0 ? `Retrying ${counted(retried, 'job')}.` : 'No dead job matches, so none was retried.',
      ...(batch ? [batchHeading(batch)] : []),
      ...(subject ? await describeNextSteps(client, subject) : []),
    ];
  },
});

export const skip = defineTool({
  name: 'skip',
  description: 'Permanently skips a dead or queued job, and lets the jobs that depend on it run without it.',
  // Its dependents start, and their commands can reach the network.
  annotations: { title: 'Skip a job', destructiveHint: true, idempotentHint: true, openWorldHint: true },
  input: z.strictObject({ job_id: idOf('job') }),

  async run({ job_id }, { client }) {
    const job = await client<Job>('POST', `${pathOf(job_id)}/skip`);
    return [
      `Skipped ${nameOf(job)}. Its dependents can now run.`,
      ...describeSteps(await fetchStepsAfter(client, job)),
    ];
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
    if ('counts' in item) return [batchHeading(item), ...(await describeNextSteps(client, item))];
    return [
      `Cancelled ${nameOf(item)}, with any jobs that depend on it.`,
      ...describeSteps(await fetchStepsAfter(client, item)),
    ];
  },
});

export const updateBatch = defineTool({
  name: 'update_batch',
  description: `Pauses a batch, resumes it (as after its canary), or changes its cap or its budgets. Null removes a \
limit. After raising a budget, retry the jobs that it stopped.`,
  annotations: {
    title: 'Pause, resume or change limits',
    // A resume or a higher cap starts subagents, whose commands can reach the network.
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: true,
  },
  input: z.strictObject({ batch_id: idOf('batch'), ...batchPatchSchema.shape }),

  async run({ batch_id, ...patch }, { client }) {
    const batch = await client<Batch>('PATCH', pathOf(batch_id), patch);
    return ['Changed.', batchHeading(batch), ...(await describeNextSteps(client, batch))];
  },
});
