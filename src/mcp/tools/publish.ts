import { z } from 'zod';
import { countParts } from '../../client/batch-wording.ts';
import { counted } from '../../client/format.ts';
import { pathOf } from '../../client/ids.ts';
import { step } from '../../client/next-steps/steps.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Batch } from '../../jobs/job.ts';
import { type PublicationPlan, publishRequestSchema } from '../../jobs/publication.ts';
import { batchHeading, describeParts } from '../describe.ts';
import { describeNextSteps, describeSteps } from '../next-steps.ts';
import { defineTool } from '../tool.ts';

const options = { batch_id: idOf('batch'), dry_run: z.boolean().optional() };

export const publish = defineTool({
  name: 'publish',
  description: `Divides a batch's branch into parts, pushes them, and with \`forge\` opens pull requests. Other people see \
this, so use \`dry_run\` first and get the user's consent. Repeat it with the same options after a change.`,
  // It replaces its own commits by a forced push, and closes the pull request of a part that has lost its jobs.
  annotations: {
    title: 'Push and open pull requests',
    destructiveHint: true,
    idempotentHint: true,
    openWorldHint: true,
  },
  input: z.strictObject({ ...options, ...publishRequestSchema.shape }),

  async run({ batch_id, dry_run, ...request }, { client }) {
    const path = `${pathOf(batch_id)}/publish`;
    if (!dry_run) {
      const batch = await client<Batch>('POST', path, request);
      return [`Publishing ${batch_id} in the background.`, ...(await describeNextSteps(client, batch))];
    }
    const plan = await client<PublicationPlan>('POST', `${path}?dry_run=true`, request);
    return [
      ...describeParts(`Would publish ${countParts(plan)}`, plan),
      'This was a dry run. Nothing was pushed.',
      ...describeSteps([step.publish('If the user agrees, publish it', batch_id, request)]),
    ];
  },
});

export const sync = defineTool({
  name: 'sync',
  description: `Merges the base's new commits into a batch's branch, and verifies it again. Subagents resolve any conflicts.`,
  annotations: { title: 'Merge the base', destructiveHint: true, idempotentHint: true, openWorldHint: true },
  input: z.strictObject(options),

  async run({ batch_id, dry_run = false }, { client }) {
    const batch = await client<Batch>('POST', `${pathOf(batch_id)}/sync?dry_run=${dry_run}`, {});
    const behind = batch.base_status?.behind ?? 0;
    const news = `${counted(behind, 'new commit')} of the base`;
    return [
      behind === 0
        ? 'The branch has every commit of its base.'
        : dry_run
          ? `The branch lacks ${news}.`
          : `Merging ${news}.`,
      batchHeading(batch),
      ...(await describeNextSteps(client, batch)),
    ];
  },
});
