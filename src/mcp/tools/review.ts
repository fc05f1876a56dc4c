// The tools with which a lead agent reviews the jobs that have succeeded.
import { z } from 'zod';
import { pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { formatFlagCounts, nameOf } from '../../client/summaries.ts';
import { FLAG_KINDS } from '../../jobs/flags.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { batchHeading, describeJob, JOB_TEXTS, previewText } from '../describe.ts';
import { describeJobPage } from '../job-page.ts';
import { describeNextSteps, describeSteps } from '../next-steps.ts';
import { budgetBeside, formatToolCall, QUOTE_NOTICE } from '../reply.ts';
import { defineTool, READ_ONLY } from '../tool.ts';

const FLAG_CHARACTERS = 1000;
const HOW_TO_REVIEW = 'Read the diff of each with `read`. If one is wrong, use `send_back` or `revert`.';

export const flags = defineTool({
  name: 'flags',
  description:
    'Lists the jobs that succeeded but look suspect, such as by weakening a test or changing nothing. Check them before you publish.',
  annotations: { title: 'List flagged jobs', ...READ_ONLY },
  input: z.strictObject({
    batch_id: idOf('batch'),
    kind: z.enum(FLAG_KINDS).optional(),
    cursor: z.string().max(100).optional(),
  }),

  async run(input, { client }) {
    const { batch_id, kind, cursor } = input;
    const batch = await client<Batch>('GET', pathOf(batch_id));
    const steps = describeSteps(without(await fetchNextSteps(client, batch), step.flags(batch_id)));
    const filter = { batch_id, flag: kind ?? 'any', cursor };
    const { items, next_cursor } = await describeJobPage(client, filter, describeFlags, budgetBeside(steps));
    const more = next_cursor && `There are more: ${formatToolCall('flags', { ...input, cursor: next_cursor })}`;
    return [
      batchHeading(batch),
      ...(items.length > 0
        ? [`Flags: ${formatFlagCounts(batch.result_counts)}. ${HOW_TO_REVIEW}`, QUOTE_NOTICE, ...items]
        : [`No ${cursor ? 'other ' : ''}job has ${kind ? `the flag ${kind}` : 'a flag'}.`]),
      ...(more ? [more] : steps),
    ];
  },
});

const describeFlags = (job: Job): string =>
  [describeJob(job, 0), ...previewText(job.id, 'flags', JOB_TEXTS.flags(job), FLAG_CHARACTERS)].join('\n');

export const sendBack = defineTool({
  name: 'send_back',
  description:
    'Sends a succeeded or dead job back to its agent with a message. The correction lands as a further commit.',
  annotations: { title: 'Send a job back', destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: z.strictObject({ job_id: idOf('job'), message: z.string() }),

  async run({ job_id, message }, { client }) {
    const job = await client<Job>('POST', `${pathOf(job_id)}/send-back`, { message });
    return [`Sent ${nameOf(job)} back.`, ...(await describeNextSteps(client, job))];
  },
});

export const revert = defineTool({
  name: 'revert',
  description: 'Undoes a landed job with a new commit. The job is then dead: retry or skip it.',
  // The commit is pushed if the batch's repository is a URL.
  annotations: { title: 'Revert a job', destructiveHint: true, idempotentHint: true, openWorldHint: true },
  input: z.strictObject({
    job_id: idOf('job'),
    cascade: z.boolean().optional().describe('Also its landed dependents'),
  }),

  async run({ job_id, cascade }, { client }) {
    const job = await client<Job>('POST', `${pathOf(job_id)}/revert`, { cascade });
    return [`Reverted ${nameOf(job)}.`, ...(await describeNextSteps(client, job))];
  },
});
