import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { UpdatedBatch } from '../../api/routes/submit.ts';
import { formatUpdateCounts } from '../../client/batch-wording.ts';
import { counted, oneLine } from '../../client/format.ts';
import { pathOf } from '../../client/ids.ts';
import { makeReposAbsolute } from '../../client/repos.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import { type Submission, UPDATE_OUTCOMES, type UpdatePlan } from '../../jobs/batch-update.ts';
import { idOf } from '../../jobs/ids.ts';
import { batchInputSchema } from '../../jobs/submission.ts';
import { batchHeading, describeWarnings } from '../describe.ts';
import { mergeEdit } from '../merge-edit.ts';
import { describeNextSteps } from '../next-steps.ts';
import { defineTool, parseInput } from '../tool.ts';

const JOBS_SHOWN_PER_OUTCOME = 5;

const fields = z.looseObject({});
const input = z
  .looseObject({
    batch_id: idOf('batch'),
    defaults: fields.optional(),
    for_each: z.union([fields, z.array(fields)]).optional(),
    jobs: z.array(fields).optional().describe('Matched by `key`. A new key adds a job'),
    canary: z.int().positive().optional().describe('Pause again after this many jobs. Default: run them all'),
    whole: z.boolean().optional().describe('The fields are the whole batch. Unstarted jobs that it omits are skipped'),
    dry_run: z.boolean().optional(),
  })
  .refine(({ whole, jobs = [] }) => whole || jobs.every(({ key }) => typeof key === 'string'), {
    path: ['jobs'],
    error: 'Give each job its `key`. If the batch has no keys, give all of it, with `whole`: true',
  });

export const update = defineTool({
  name: 'update',
  description: `Corrects a batch's prompt or any other field of \`submit\`. Give only what changes, such as \
{"for_each":{"prompt":"…"}}; null removes a field. Queued jobs take the change, dead ones run again, and landed work stays.`,
  annotations: { title: 'Correct a batch', destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input,

  async run({ batch_id, dry_run, whole, canary, ...edit }, { client, cwd, report, signal }) {
    const path = pathOf(batch_id);
    const stored = whole ? undefined : await client<Submission>('GET', `${path}/submission`);
    const batch = parseInput(batchInputSchema, { ...(stored ? mergeEdit(stored.batch, edit) : edit), canary });
    makeReposAbsolute(batch, cwd);
    const url = `${path}?dry_run=${dry_run ?? false}${stored ? `&if_revision=${stored.revision}` : ''}`;
    if (dry_run) return describePlan(await client<UpdatePlan>('PUT', url, batch));

    const headers = { 'idempotency-key': randomUUID() };
    const updated = await retryingClient(client, report, signal)<UpdatedBatch>('PUT', url, batch, { headers });
    return [
      `Updated: ${formatUpdateCounts((outcome) => updated.last_update?.[outcome] ?? 0)}.`,
      batchHeading(updated),
      ...describeWarnings(updated.warnings),
      ...(await describeNextSteps(client, updated)),
    ];
  },
});

function describePlan(plan: UpdatePlan): string[] {
  const examples = UPDATE_OUTCOMES.flatMap((outcome) =>
    plan[outcome]
      .slice(0, JOBS_SHOWN_PER_OUTCOME)
      .map(({ id, key, fields: differing }) =>
        oneLine(
          `${outcome}: ${oneLine(key ?? id ?? '(no key)', 100)}${differing.length > 0 ? ` (${differing.join(', ')})` : ''}`,
          250,
        ),
      ),
  );
  return [
    `Would be: ${formatUpdateCounts((outcome) => plan[outcome].length)}. Already up to date: ${counted(plan.unchanged, 'job')}.`,
    ...(examples.length > 0 ? ['For example:', ...examples] : []),
    ...(plan.batch_fields.length > 0 ? [`Batch fields that change: ${plan.batch_fields.join(', ')}`] : []),
    ...describeWarnings(plan.warnings),
    'This was a dry run. Nothing was changed.',
    'Next: repeat this call without `dry_run`.',
  ];
}
