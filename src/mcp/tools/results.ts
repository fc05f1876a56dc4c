import { z } from 'zod';
import { pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { FLAG_FILTERS } from '../../jobs/result-counts.ts';
import { JOB_STATES } from '../../jobs/states.ts';
import { batchHeading, describeJob } from '../describe.ts';
import { describeJobPage } from '../job-page.ts';
import { describeSteps } from '../next-steps.ts';
import { budgetBeside, countFitting, formatToolCall, QUOTE_NOTICE, REPLY_BUDGET } from '../reply.ts';
import { defineTool, READ_ONLY } from '../tool.ts';

/** The call for the next page repeats the text, and must fit in the reply. */
const MAX_SEARCH_LENGTH = 100;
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
    q: z.string().max(MAX_SEARCH_LENGTH).optional().describe('Text to find in the key, paths, prompt or errors'),
    characters_each: z
      .int()
      .min(MIN_CHARACTERS)
      .max(MAX_CHARACTERS)
      .optional()
      .describe(`How much of each answer, from ${MIN_CHARACTERS} to ${MAX_CHARACTERS}. Default: ${DEFAULT_CHARACTERS}`),
    cursor: z.string().max(100).optional().describe('From the previous page'),
  }),

  async run(input, { client }) {
    const { batch_id, state, flag, q, cursor, characters_each = DEFAULT_CHARACTERS } = input;
    const batch = await client<Batch>('GET', pathOf(batch_id));

    const steps = describeSteps(without(await fetchNextSteps(client, batch), step.answers(batch_id)));
    const describe = (job: Job): string => describeJob(job, characters_each);
    const page = await describeJobPage(client, { batch_id, state, flag, q, cursor }, describe, budgetBeside(steps));
    const body = [batchHeading(batch), QUOTE_NOTICE, ...page.items];
    if (page.next_cursor)
      return [...body, `There are more: ${formatToolCall('results', { ...input, cursor: page.next_cursor })}`];
    const end = `There are no more ${state ? `${state} ` : ''}${flag ? 'flagged ' : ''}jobs${q ? ' that match' : ''}.`;
    // One long answer can leave no room for the steps.
    return [...body, end, ...(countFitting(page.items, budgetBeside(steps)) === page.items.length ? steps : [])];
  },
});
