import { formatEstimate } from '../../client/batch-wording.ts';
import { counted } from '../../client/format.ts';
import type { Estimate } from '../../jobs/estimate.ts';
import type { Batch } from '../../jobs/job.ts';

/** Gives the estimate for the rest of a batch that has paused after its canary. */
export function describeCanary(batch: Batch, estimate: Estimate): string[] {
  const { cost, time, isOverBudget } = formatEstimate(batch, estimate);
  return [
    `Estimate, from ${counted(estimate.measured_jobs, 'job')}:`,
    `  Cost  ${cost}`,
    `  Time  ${time}`,
    ...(isOverBudget ? ['  That is more than the batch’s budget.'] : []),
  ];
}
