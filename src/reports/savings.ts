import type { Report } from '../jobs/report.ts';
import { fromNanoUsd } from '../jobs/usage.ts';
import type { SavingsSums } from '../store/views/savings.ts';

/** Turns a batch's running sums into its savings. A sum that covers only some of the calls gives null. */
export function savingsFrom(sums: SavingsSums, escalatedJobs: number): Report['savings'] {
  const usd = (nano: number, isKnown: boolean): number | null =>
    isKnown && sums.unpriced_calls === 0 ? fromNanoUsd(nano) : null;
  const cachedTokens = sums.cache_read_tokens + sums.cache_write_tokens;
  const caching = usd(sums.caching_saved_nano_usd, sums.caching_priced_tokens === cachedTokens);
  const isPartlyKnown = caching === null && sums.caching_priced_tokens > 0;
  return {
    caching: {
      usd: caching,
      ...(isPartlyKnown && { known_usd: fromNanoUsd(sums.caching_saved_nano_usd) }),
      is_estimate: false,
    },
    transform: {
      usd: usd(sums.transform_saved_nano_usd, sums.transform_jobs === 0 || sums.agent_jobs > 0),
      is_estimate: true,
      jobs: sums.transform_jobs,
    },
    escalation: {
      usd: usd(sums.escalation_saved_nano_usd, sums.escalation_unpriced_calls === 0),
      is_estimate: true,
      escalated_jobs: escalatedJobs,
    },
  };
}
