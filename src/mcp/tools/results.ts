import { z } from 'zod';
import type { Page } from '../../client/client.ts';
import { pathOf } from '../../client/ids.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { FLAG_FILTERS } from '../../jobs/result-counts.ts';
import { JOB_STATES } from '../../jobs/states.ts';
import { batchHeading, describeJob } from '../describe.ts';
import { countFitting, formatToolCall, QUOTE_NOTICE, REPLY_BUDGET } from '../reply.ts';
import { defineTool, READ_ONLY } from '../tool.ts';

const PAGE_SIZE = 200;
const DEFAULT_CHARACTERS = 300;
const MIN_CHARACTERS = 20;
/** Low enough that one job always fits in a page. */
const MAX_CHARACTERS = 10_000;

export const results = defineTool({
  name: 'results',
  description: `Lists a batch's jobs, each with its flags and the start of its answer or data, or with why it died and the likely fix. A \
page is at most ${REPLY_BUDGET} characters. For a large batch, filter by \`state\` or \`flag\`, or add a job in a later \`stage\` to \
summarize the others, rather than reading every page.`,
  annotations: { title: 'Read a batch’s results', ...READ_ONLY },
  input: z.strictObject({
    batch_id: idOf('batch'),
    state: z.enum(JOB_STATES).optional(),
    flag: z.enum(FLAG_FILTERS).optional(),
    characters_each: z
      .int()
      .min(MIN_CHARACTERS)
      .max(MAX_CHARACTERS)
      .optional()
      .describe(`How much of each answer, from ${MIN_CHARACTERS} to ${MAX_CHARACTERS}. Default: ${DEFAULT_CHARACTERS}`),
    cursor: z.string().max(100).optional().describe('From the previous page'),
  }),

  async run(input, { client }) {
    const { batch_id, state, flag, cursor, characters_each = DEFAULT_CHARACTERS } = input;
    const batch = await client<Batch>('GET', pathOf(batch_id));

    // Only the API can create a cursor, so a page that is too long is requested again with a lower limit.
    for (let limit = PAGE_SIZE; ; ) {
      const query = new URLSearchParams({
        batch_id,
        limit: `${limit}`,
        ...(state && { state }),
        ...(flag && { flag }),
        ...(cursor && { cursor }),
      });
      const { items, next_cursor } = await client<Page<Job>>('GET', `/v1/jobs?${query.toString()}`);
      const blocks = items.map((job) => describeJob(job, characters_each));
      limit = Math.max(1, countFitting(blocks));
      if (limit < blocks.length) continue;

      const more = next_cursor && `There are more: ${formatToolCall('results', { ...input, cursor: next_cursor })}`;
      return [
        batchHeading(batch),
        QUOTE_NOTICE,
        ...blocks,
        more ?? `There are no more ${state ? `${state} ` : ''}${flag ? 'flagged ' : ''}jobs.`,
      ];
    }
  },
});
