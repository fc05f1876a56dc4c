import { counted, dollars, timeSpan } from '../../client/format.ts';
import type { Estimate } from '../../jobs/estimate.ts';
import type { Batch } from '../../jobs/job.ts';

/** Gives the estimate for the rest of a batch that has paused after its canary. */
export function describeCanary(batch: Batch, estimate: Estimate): string[] {
  const { counts, budget_usd = Infinity, budget_tokens = Infinity } = batch;
  const { measured_jobs, cost_usd, tokens, remaining_ms, concurrency } = estimate;
  const isOverBudget = (cost_usd ?? 0) > budget_usd || tokens > budget_tokens;
  return [
    `Estimate, from ${counted(measured_jobs, 'job')}:`,
    `  Cost  ${cost_usd === null ? '' : `about ${dollars(cost_usd)}, `}about ${counted(tokens, 'token')} for the whole batch`,
    `  Time  about ${timeSpan(remaining_ms / 1000)} for ${counted(counts.queued, 'more job')}, ${concurrency} at a time, if no rate limit slows them`,
    ...(isOverBudget ? ['  That is more than the batch’s budget.'] : []),
  ];
}
