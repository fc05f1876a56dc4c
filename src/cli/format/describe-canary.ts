import { counted, dollars, timeSpan } from '../../client/format.ts';
import type { Estimate } from '../../jobs/estimate.ts';
import type { Batch } from '../../jobs/job.ts';

/** Describes a batch that has paused after its canary: the estimate for the rest, and the commands that continue it. */
export function describeCanary(batch: Batch, estimate: Estimate): string[] {
  const { id, canary, counts, budget_usd = Infinity, budget_tokens = Infinity } = batch;
  const { measured_jobs, cost_usd, tokens, remaining_ms, concurrency } = estimate;
  const isOverBudget = (cost_usd ?? 0) > budget_usd || tokens > budget_tokens;
  return [
    `Estimate, from ${counted(measured_jobs, 'job')}:`,
    `  Cost  ${cost_usd === null ? '' : `about ${dollars(cost_usd)}, `}about ${counted(tokens, 'token')} for the whole batch`,
    `  Time  about ${timeSpan(remaining_ms / 1000)} for ${counted(counts.queued, 'more job')}, ${concurrency} at a time, if no rate limit slows them`,
    ...(isOverBudget ? ['  That is more than the batch’s budget.'] : []),
    '',
    'Next:',
    `  Read the results         sluice ${counts.dead > 0 ? 'failures' : 'status'} ${id}`,
    `  Run the rest             sluice resume ${id} --follow`,
    `  Edit, and try again      sluice run FILE --update ${id} --canary ${canary}`,
    `  Edit, and run the rest   sluice run FILE --update ${id} --no-canary`,
    `  Give up                  sluice cancel ${id}`,
  ];
}
