// Retries that carry the change without which the jobs would die in the same way.
import { findShortfall } from '../../jobs/budget-shortfall.ts';
import type { FailureGroup } from '../../jobs/failures.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import type { Retry } from '../../jobs/retry.ts';
import type { Reason } from '../../jobs/states.ts';
import { commandLine, counted } from '../format.ts';
import type { Step } from './steps.ts';

/** Where a retry must start, for the reasons that the saved conversation or files would bring about again. */
export const RESTART_FROM: Partial<Record<Reason, Retry['from']>> = {
  context_overflow: 'files',
  refused: 'files',
  checkpoint_too_large: 'scratch',
};

interface BudgetRaise {
  account: 'job' | 'batch';
  field: 'budget_usd' | 'budget_tokens';
  /** The least budget that would have allowed the call. */
  needed: number;
}

function raiseIn(message: string): BudgetRaise | undefined {
  const shortfall = findShortfall(message);
  if (shortfall?.account !== 'job' && shortfall?.account !== 'batch') return undefined;
  const { account, unit, spent, nextCall } = shortfall;
  return { account, field: `budget_${unit}`, needed: spent + nextCall };
}

const doubled = ({ field, needed }: BudgetRaise): number =>
  field === 'budget_usd' ? Math.ceil(200 * needed) / 100 : 2 * needed;

function raiseBatchBudget(batch_id: string, raise: BudgetRaise): Step {
  const budget = { [raise.field]: doubled(raise) };
  return {
    label: 'Raise the batch’s budget, and retry',
    command: commandLine(['sluice', 'retry', batch_id], { reason: 'budget_exceeded', ...budget, follow: true }),
    call: ['update_batch', { batch_id, ...budget }],
  };
}

/** Whether the batch's budget is still too low. It may have been raised since the jobs died. */
const isShort = (batch: Batch, raise: BudgetRaise): boolean =>
  raise.account === 'batch' && (batch[raise.field] ?? Infinity) < raise.needed;

export function retryGroupStep(batch: Batch, { cause, reason, count, summary }: FailureGroup): Step {
  const raise = raiseIn(summary);
  if (raise && isShort(batch, raise)) return raiseBatchBudget(batch.id, raise);
  const from = RESTART_FROM[reason];
  const overrides = raise?.account === 'job' ? { [raise.field]: doubled(raise) } : undefined;
  const set = Object.entries(overrides ?? {}).map(([field, value]) => `${field}=${value}`);
  return {
    label: `Retry ${counted(count, 'job')} (${reason})`,
    command: commandLine(['sluice', 'retry', batch.id], { cause, from, set, follow: true }),
    call: ['retry', { batch_id: batch.id, cause, from, overrides }],
  };
}

export function retryJobStep({ id, last_error, timeout_seconds }: Job, batch: Batch | undefined): Step {
  const raise = raiseIn(last_error?.message ?? '');
  if (batch && raise && isShort(batch, raise)) return raiseBatchBudget(batch.id, raise);
  const from = last_error ? RESTART_FROM[last_error.reason] : undefined;
  const overrides =
    raise?.account === 'job'
      ? { [raise.field]: doubled(raise) }
      : last_error?.reason === 'timeout'
        ? { timeout_seconds: Math.ceil(2 * timeout_seconds) }
        : undefined;
  return {
    label: overrides ? 'Retry it with a higher limit' : 'Retry it (a message can say what to change)',
    command: commandLine(['sluice', 'retry', id], { from, ...overrides }),
    call: ['retry', { job_ids: [id], from, overrides }],
  };
}
