import { BadRequestError, type Client } from '../../client/client.ts';
import { counted } from '../../client/format.ts';
import { batchPathOf, isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step } from '../../client/next-steps/steps.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import type { Reason } from '../../jobs/states.ts';
import { type FollowOptions, follow } from '../follow.ts';
import { printSteps } from '../format/next-steps.ts';
import { printNote, printResult } from '../format/output.ts';
import { formatRetryIssue, type RetryFlags, toRetryFields } from '../options/retry.ts';

export interface RetryOptions extends FollowOptions, RetryFlags {
  all?: boolean;
  batch?: string;
  reason?: Reason[];
  cause?: string;
  budgetUsd?: number;
  budgetTokens?: number;
}

/** The jobs that one request selects. With neither field, it selects all dead jobs. */
interface Selection {
  job_ids?: string[];
  batch_id?: string;
}

/** The dead-letter queue may hold 100,000 jobs, and the daemon validates each before it retries any. */
const timeoutMs = 300_000;

/** `sluice retry` and `sluice dlq retry`. Returns the exit code. */
export async function retry(client: Client, ids: string[], options: RetryOptions): Promise<number> {
  const selections = selectionsOf(ids, options);
  const followed = options.follow && selections.length === 1 && selections[0]?.batch_id;
  if (options.follow && !followed) {
    throw new SetupError('--follow takes the id of one batch. To follow a job, use `sluice logs -f JOB`.');
  }
  // Look up every id first, so that one wrong id leaves all the jobs unchanged.
  if (options.batch !== undefined) await client('GET', batchPathOf(options.batch));
  for (const id of ids) await client('GET', pathOf(id));
  const only = ids.length > 1 ? undefined : (ids[0] ?? options.batch);
  const readSubject = async () => (only === undefined ? undefined : client<Batch | Job>('GET', pathOf(only)));
  const before = await readSubject();

  let retried = 0;
  for (const selection of selections) {
    const limit = options.limit && options.limit - retried;
    if (limit !== 0) retried += await retrySelection(client, selection, { ...options, limit });
  }

  // A retry of a whole batch also checks its branch again, which needs no dead job.
  const subject = await readSubject();
  const isRechecked = before?.state === 'incomplete' && subject?.state !== 'incomplete';
  const message =
    retried > 0
      ? `Retrying ${counted(retried, 'job')}.`
      : isRechecked
        ? 'Checking the batch’s branch again.'
        : subject?.state === 'cancelled'
          ? `${subject.id} is cancelled, so it cannot run again.`
          : 'No dead job matches, so none was retried.';
  if (followed) {
    printNote(message);
    return follow(client, await client<Batch>('GET', pathOf(followed)), options);
  }
  printResult(options, { retried }, message);
  printSteps(options, subject ? await fetchNextSteps(client, subject) : [step.overview()]);
  // A filter that matches nothing is not a failure. Naming ids and retrying none of them is.
  return retried > 0 || isRechecked || ids.length === 0 ? 0 : 1;
}

function selectionsOf(ids: string[], { all, batch, reason }: RetryOptions): Selection[] {
  if (ids.length === 0) {
    if (all || batch !== undefined || reason) return [{ batch_id: batch }];
    throw new SetupError('Say which jobs to retry: give ids, --batch, --reason or --all. `sluice dlq` lists them.');
  }
  const job_ids = ids.filter((id) => !isBatchId(id));
  const batches = [...new Set(ids.filter(isBatchId))];
  if (batch !== undefined && batches.length > 0) throw new SetupError('Name batches as ids or with --batch, not both.');
  return [...(job_ids.length > 0 ? [{ job_ids, batch_id: batch }] : []), ...batches.map((batch_id) => ({ batch_id }))];
}

async function retrySelection(client: Client, selection: Selection, options: RetryOptions): Promise<number> {
  const { overrides, ...retryFields } = toRetryFields(options);
  const budgets = { budget_usd: options.budgetUsd, budget_tokens: options.budgetTokens };
  const wholeBatch = selection.job_ids ? undefined : selection.batch_id;
  const body = {
    ...selection,
    ...retryFields,
    all: true,
    reasons: options.reason,
    cause: options.cause,
    overrides: wholeBatch ? overrides : { ...budgets, ...overrides },
  };
  try {
    if (wholeBatch && (options.budgetUsd ?? options.budgetTokens) !== undefined)
      await client('PATCH', pathOf(wholeBatch), budgets);
    return (await client<{ retried: number }>('POST', '/v1/dead-letters/retry', body, { timeoutMs })).retried;
  } catch (error) {
    if (!(error instanceof BadRequestError)) throw error;
    throw new SetupError(error.issues.map((issue) => formatRetryIssue(issue, options)).join('\n'));
  }
}
