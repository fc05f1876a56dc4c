import { z } from 'zod';
import { listFailures } from '../../client/client.ts';
import { counted } from '../../client/format.ts';
import { pathOf } from '../../client/ids.ts';
import { fetchStepsAfterFailures } from '../../client/next-steps/fetch.ts';
import { retryGroupStep } from '../../client/next-steps/retry-steps.ts';
import type { FailureGroup } from '../../jobs/failures.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch } from '../../jobs/job.ts';
import { REMEDIES } from '../../jobs/remedies.ts';
import { batchHeading } from '../describe.ts';
import { describeSteps } from '../next-steps.ts';
import { budgetBeside, countFitting, excerpt, formatToolCall, QUOTE_NOTICE } from '../reply.ts';
import { defineTool, READ_ONLY } from '../tool.ts';

const SAMPLE_LENGTH = 800;
const IDS_SHOWN = 3;
const MAX_GROUPS_PER_PAGE = 100;

export const failures = defineTool({
  name: 'failures',
  description:
    'Groups a batch’s dead jobs by cause, largest group first, each with a sample, the likely fix and its retry.',
  annotations: { title: 'Group failures by cause', ...READ_ONLY },
  input: z.strictObject({ batch_id: idOf('batch'), offset: z.int().nonnegative().optional() }),

  async run({ batch_id, offset = 0 }, { client }) {
    const [batch, groups] = await Promise.all([client<Batch>('GET', pathOf(batch_id)), listFailures(client, batch_id)]);
    const steps = describeSteps(await fetchStepsAfterFailures(client, batch, groups));
    if (groups.length === 0) return [batchHeading(batch), 'No job is dead.', ...steps];

    const blocks = groups.slice(offset, offset + MAX_GROUPS_PER_PAGE).map((group) => describeGroup(batch, group));
    const shown = countFitting(blocks, budgetBeside(steps));
    const next = offset + shown;
    return [
      batchHeading(batch),
      `${counted(groups.length, 'cause')}. If the prompt or another field is at fault, correct it with \`update\`.`,
      QUOTE_NOTICE,
      ...blocks.slice(0, shown),
      ...(next < groups.length ? [`There are more: ${formatToolCall('failures', { batch_id, offset: next })}`] : steps),
    ];
  },
});

function describeGroup(batch: Batch, group: FailureGroup): string {
  const { count, reason, job_ids, sample } = group;
  const { label, call } = retryGroupStep(batch, group);
  return [
    `${counted(count, 'job')} died of ${reason}, such as ${job_ids.slice(0, IDS_SHOWN).join(', ')}`,
    excerpt(sample, 0, SAMPLE_LENGTH).quoted,
    REMEDIES[reason].hint,
    ...(call ? [`${label}: ${formatToolCall(...call)}`] : []),
  ].join('\n');
}
