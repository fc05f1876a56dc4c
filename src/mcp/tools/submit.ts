import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { AcceptedBatch } from '../../api/routes/submit.ts';
import { uncommittedWarning } from '../../client/checkout.ts';
import { type Client, UnavailableError } from '../../client/client.ts';
import { counted } from '../../client/format.ts';
import { planRows, summarizePlan } from '../../client/plan-summary.ts';
import { makeReposAbsolute, resolveRepos } from '../../client/repos.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import { SetupError } from '../../config/setup-error.ts';
import { idOf } from '../../jobs/ids.ts';
import type { Plan } from '../../jobs/plan.ts';
import { type BatchInput, batchInputSchema, batchJobSchema, templateSchema } from '../../jobs/submission.ts';
import { sortKeys } from '../../jobs/text.ts';
import { batchHeading, describeWarnings } from '../describe.ts';
import { pickLoose } from '../inputs.ts';
import { describeNextSteps } from '../next-steps.ts';
import { defineTool, type ToolContext } from '../tool.ts';

const PLANNED_JOBS_SHOWN = 10;

const options = {
  dry_run: z.boolean().optional().describe('Check it and show its plan, but run nothing'),
  batch_id: idOf('batch').optional().describe('Add `jobs` and `for_each` to this batch, instead of creating one'),
};

const input = batchInputSchema.safeExtend(options).superRefine(({ batch_id, dry_run, ...batch }, context) => {
  if (batch_id === undefined) return;
  const misplaced = Object.keys(batch).filter((field) => field !== 'jobs' && field !== 'for_each');
  for (const field of dry_run ? [...misplaced, 'dry_run'] : misplaced)
    context.addIssue({ code: 'custom', path: [field], message: 'With `batch_id`, give only `jobs` and `for_each`' });
});

const job = pickLoose(batchJobSchema, 'prompt', 'key', 'agent', 'scope', 'depends_on', 'stage', 'verify').extend({
  output_schema: z.looseObject({}).optional().describe('A JSON Schema of an object, which `results` returns as data'),
  review: z
    .union([z.boolean(), z.looseObject({})])
    .optional()
    .describe('true: a second conversation must approve the work'),
});
const otherJobFields = Object.keys(batchJobSchema.shape).filter((field) => !(field in job.shape));

const publishedInput = pickLoose(
  batchInputSchema,
  'name',
  'base',
  'branch',
  'final_verify',
  'budget_usd',
  'budget_tokens',
)
  .extend(pickLoose(batchInputSchema, 'max_concurrent', 'canary').shape)
  .extend({
    repo: z.string().optional().describe('"." for the current checkout, or a path or git URL'),
    jobs: z
      .array(job)
      .optional()
      .describe(`A job may also have: ${otherJobFields.join(', ')}`),
    for_each: pickLoose(templateSchema, 'files', 'directories', 'packages', 'group')
      .extend({ command: z.string().optional().describe('A shell command that prints a path on each line') })
      .optional()
      .describe(
        'A job for each committed file or folder that a glob matches, each package, or each path that `command` prints. Add `prompt` and any other job fields, with {{path}}, {{dir}} and {{stem}} in them',
      ),
    defaults: z.looseObject({}).optional().describe('Job fields that all its jobs share'),
    ...options,
  });

export const submit = defineTool({
  name: 'submit',
  description: `Submits one subtask or thousands to subagents as a batch, and returns its id at once. A subagent sees \
only its prompt, the results of the jobs that it depends on, and its own copy of \`repo\` as last committed. Without \
\`repo\` it may get an empty folder. What it changes lands as one commit on the batch's branch, never in your working \
tree. The agent "explore" is read-only. Repeating a call gives the same batch, so it is safe after an error.`,
  // Subagents run commands, which can reach the network.
  annotations: { title: 'Submit subagents', destructiveHint: true, idempotentHint: true, openWorldHint: true },
  input,
  publishedInput,

  async run({ dry_run, batch_id, ...batch }, context) {
    const { client, cwd } = context;
    const repos = batch_id ? makeReposAbsolute(batch, cwd) : resolveRepos(batch, cwd, '`repo`');
    const warnings =
      repos.length === 0 && !batch_id
        ? ['No `repo` is given, so each job gets an empty folder. To work on this checkout, set `repo` to ".".']
        : repos.flatMap((repo) => uncommittedWarning(repo, undefined) ?? []);
    return dry_run ? plan(client, batch, warnings) : submitBatch(context, batch, warnings, batch_id);
  },
});

async function plan(client: Client, batch: BatchInput, warnings: string[]): Promise<string[]> {
  const planned = await client<Plan>('POST', '/v1/batches?dry_run=true', batch);
  const others = planned.jobs.length - PLANNED_JOBS_SHOWN;
  return [
    ...planRows(planned, PLANNED_JOBS_SHOWN).map((row) => row.join(' | ')),
    ...(others > 0 ? [`and ${counted(others, 'more job')}`] : []),
    ...summarizePlan(planned, '`canary`: 3'),
    ...describeWarnings(warnings),
    'Next: repeat this call without `dry_run`.',
  ];
}

async function submitBatch(
  { client, report, signal }: ToolContext,
  body: BatchInput,
  warnings: string[],
  addTo?: string,
): Promise<string[]> {
  const path = addTo ? `/v1/batches/${addTo}/jobs` : '/v1/batches';
  // The idempotency key is a hash of the request, because neither the lead agent nor a restarted server remembers one.
  const digest = createHash('sha256')
    .update(JSON.stringify([path, body], sortKeys))
    .digest('base64url');
  let isRepeat = false;
  const batch = await retryingClient(client, report, signal)<AcceptedBatch>('POST', path, body, {
    headers: { 'idempotency-key': `mcp-${digest}` },
    onHeaders: (headers) => (isRepeat = headers.has('idempotent-replayed')),
  }).catch(explainUnknownOutcome);

  const rerunHint = addTo ? 'give the jobs other keys' : 'give it another `name`';
  return [
    isRepeat
      ? `An identical request was accepted before, so nothing new was started. That batch does not see later commits. To run the same work again, ${rerunHint}.`
      : 'Accepted.',
    batchHeading(batch),
    ...(batch.branch ? [`Its work lands on the branch ${batch.branch}.`] : []),
    ...describeWarnings([...(batch.warnings ?? []), ...warnings]),
    ...(await describeNextSteps(client, batch)),
  ];
}

function explainUnknownOutcome(error: unknown): never {
  if (!(error instanceof UnavailableError && error.mayHaveArrived)) throw error;
  throw new SetupError(
    `${error.message}\nThe batch may have been accepted, or the daemon may still be fetching its repository. Repeat this call unchanged, which never runs it twice.`,
  );
}
