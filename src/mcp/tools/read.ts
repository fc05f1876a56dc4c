import { z } from 'zod';
import type { ReadableEntry } from '../../api/routes/conversation.ts';
import { type Client, listAll } from '../../client/client.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { MessagePart } from '../../jobs/conversation.ts';
import type { Job } from '../../jobs/job.ts';
import { JOB_TEXTS } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { BODY_BUDGET, excerpt, formatToolCall, QUOTE_NOTICE, REPLY_BUDGET } from '../reply.ts';
import { defineTool, READ_ONLY } from '../tool.ts';

const input = z
  .strictObject({
    id: jobOrBatchId,
    part: z.enum(['result', 'data', 'flags', 'review', 'diff', 'files', 'transcript', 'error']).default('result'),
    offset: z.int().nonnegative().default(0).describe('In characters'),
  })
  .refine(({ id, part }) => !isBatchId(id) || part === 'error', {
    path: ['id'],
    error: 'A batch has only an `error`. Give the id of one of its jobs, which `results` lists',
  });

export const read = defineTool({
  name: 'read',
  description: `Reads one job's whole answer, data, flags or review, its diff (landed or not), the files that it landed, its \
transcript, or the last error of a job or batch. A reply is at most ${REPLY_BUDGET} characters, and gives the offset to continue from.`,
  annotations: { title: 'Read an answer or a diff', ...READ_ONLY },
  input,

  async run({ id, part, offset }, { client }) {
    const job = await client<Job>('GET', pathOf(id));
    const text = await textOf(client, job, part);
    if (text === '') return [`${id} is ${job.state}, and has no ${part}.`];
    if (offset >= text.length)
      throw new SetupError(`The ${part} of ${id} has ${text.length} characters. Give an \`offset\` below that.`);

    const { quoted, next } = excerpt(text, offset, BODY_BUDGET);
    return [
      `The ${part} of ${id} (${job.state}), characters ${offset} to ${next ?? text.length} of ${text.length}.`,
      QUOTE_NOTICE,
      quoted,
      ...(next === undefined ? [] : [`There is more: ${formatToolCall('read', { id, part, offset: next })}`]),
    ];
  },
});

async function textOf(client: Client, job: Job, part: z.infer<typeof input>['part']): Promise<string> {
  const path = pathOf(job.id);
  if (part === 'diff') return (await client<Buffer>('GET', `${path}/diff`, undefined, { raw: true })).toString();
  if (part !== 'transcript') return JOB_TEXTS[part](job);
  const entries = await listAll<ReadableEntry>(client, `${path}/conversation`);
  return entries.flatMap(({ passages }) => passages.map(labelled)).join('\n');
}

const labelled = ({ kind, name, text }: MessagePart): string =>
  `[${[kind !== 'text' && kind, name].filter(Boolean).join(': ')}]\n${text}`;
