import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { ReadableEntry } from '../../api/routes/conversation.ts';
import { type Client, listAll } from '../../client/client.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Submission } from '../../jobs/batch-update.ts';
import type { MessagePart } from '../../jobs/conversation/conversation.ts';
import type { Job } from '../../jobs/job.ts';
import { JOB_TEXTS } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { describeSteps } from '../next-steps.ts';
import { budgetBeside, excerpt, formatToolCall, QUOTE_NOTICE, REPLY_BUDGET } from '../reply.ts';
import { defineTool, READ_ONLY } from '../tool.ts';

const BATCH_PARTS = ['diff', 'error', 'submission'];

const input = z
  .strictObject({
    id: jobOrBatchId,
    part: z
      .enum(['result', 'data', 'flags', 'review', 'diff', 'files', 'transcript', 'error', 'submission'])
      .default('result'),
    offset: z.int().nonnegative().default(0).describe('In characters'),
  })
  .refine(({ id, part }) => !isBatchId(id) || BATCH_PARTS.includes(part), {
    path: ['id'],
    error:
      'A batch has only a `diff`, an `error` and a `submission`. Give the id of one of its jobs, which `results` lists',
  })
  .refine(({ id, part }) => isBatchId(id) || part !== 'submission', {
    path: ['id'],
    error: 'Only a batch has a `submission`. Give the id of the job’s batch',
  });

export const read = defineTool({
  name: 'read',
  description: `Reads one job's whole answer, data, flags or review, its diff (landed or not), the files that it landed, its \
transcript or its last error; or a batch's diff, error or submission. A reply is at most ${REPLY_BUDGET} characters, and gives the offset to continue from.`,
  annotations: { title: 'Read an answer or a diff', ...READ_ONLY },
  input,

  async run({ id, part, offset }, { client }) {
    const job = await client<Job>('GET', pathOf(id));
    const text = await textOf(client, job, part);
    const steps = describeSteps(
      (await fetchNextSteps(client, job)).filter(({ call }) => !isDeepStrictEqual(call, ['read', { id, part }])),
    );
    if (text === '') return [`${id} is ${job.state}, and has no ${part}.`, ...steps];
    if (offset >= text.length)
      throw new SetupError(`The ${part} of ${id} has ${text.length} characters. Give an \`offset\` below that.`);

    const { quoted, next } = excerpt(text, offset, budgetBeside(steps));
    return [
      `The ${part} of ${id} (${job.state}), characters ${offset} to ${next ?? text.length} of ${text.length}.`,
      QUOTE_NOTICE,
      quoted,
      ...(next === undefined ? steps : [`There is more: ${formatToolCall('read', { id, part, offset: next })}`]),
    ];
  },
});

async function textOf(client: Client, job: Job, part: z.infer<typeof input>['part']): Promise<string> {
  const path = pathOf(job.id);
  if (part === 'diff') return (await client<Buffer>('GET', `${path}/diff`, undefined, { raw: true })).toString();
  if (part === 'submission') return JSON.stringify((await client<Submission>('GET', `${path}/submission`)).batch);
  if (part !== 'transcript') return JOB_TEXTS[part](job);
  const entries = await listAll<ReadableEntry>(client, `${path}/conversation`);
  return entries.flatMap(({ passages }) => passages.map(labelled)).join('\n');
}

const labelled = ({ kind, name, text }: MessagePart): string =>
  `[${[kind !== 'text' && kind, name].filter(Boolean).join(': ')}]\n${text}`;
