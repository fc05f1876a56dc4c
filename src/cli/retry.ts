import { SetupError } from '../config/setup-error.ts';
import type { Batch } from '../jobs/job.ts';
import type { Client } from './client.ts';
import { type FollowOptions, follow } from './follow.ts';
import { isBatchId, pathOf } from './ids.ts';
import { answer, counted, note } from './output.ts';

export interface RetryOptions extends FollowOptions {
  message?: string;
  from?: string;
  model?: string;
  timeoutSeconds?: number;
  budgetUsd?: number;
  budgetTokens?: number;
}

/** `sluice retry ID...`: dead jobs, or all those of a batch. A budget is set on what is named. Gives the exit code. */
export async function retry(client: Client, ids: string[], options: RetryOptions): Promise<number> {
  const [followed] = options.follow ? ids : [];
  if (followed && (ids.length > 1 || !isBatchId(followed))) {
    throw new SetupError('--follow takes the id of one batch. To follow a job, use `sluice logs -f JOB`.');
  }
  // Every id is looked up first, so that a mistake in one changes nothing.
  for (const id of ids) await client('GET', pathOf(id));

  const budgets = { budget_usd: options.budgetUsd, budget_tokens: options.budgetTokens };
  const overrides = { model: options.model, timeout_seconds: options.timeoutSeconds };
  const revive = async (selection: object): Promise<number> => {
    const body = { message: options.message, from: options.from, overrides, ...selection };
    return (await client<{ retried: number }>('POST', '/v1/dead-letters/retry', body)).retried;
  };

  const job_ids = ids.filter((id) => !isBatchId(id));
  let retried = job_ids.length > 0 ? await revive({ job_ids, overrides: { ...overrides, ...budgets } }) : 0;
  for (const batch_id of ids.filter(isBatchId)) {
    if ((options.budgetUsd ?? options.budgetTokens) !== undefined) await client('PATCH', pathOf(batch_id), budgets);
    retried += await revive({ batch_id });
  }

  const words = retried > 0 ? `Retrying ${counted(retried, 'job')}.` : 'No job there is dead, so none was retried.';
  if (followed) {
    note(words);
    return follow(client, await client<Batch>('GET', pathOf(followed)), options);
  }
  answer(options, { retried }, words);
  return retried > 0 ? 0 : 1;
}
