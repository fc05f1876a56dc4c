/** What one model call saved. lua/lib/jobs/savings.lua explains the fields, and adds them up. */
export interface CallSavings {
  caching?: { tokens: number; nano_usd: number };
  escalation?: { baseline_nano_usd?: number; nano_usd?: number };
}

/** The fields of a batch's hash that its savings are read from. */
export const SAVINGS_FIELDS = [
  'cache_read_tokens',
  'cache_write_tokens',
  'unpriced_calls',
  'caching_priced_tokens',
  'caching_saved_nano_usd',
  'transform_jobs',
  'agent_jobs',
  'transform_saved_nano_usd',
  'escalation_unpriced_calls',
  'escalation_saved_nano_usd',
] as const;
export type SavingsSums = Record<(typeof SAVINGS_FIELDS)[number], number>;
