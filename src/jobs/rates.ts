import { z } from 'zod';
import { seconds, tokenCount, usd } from './fields/settings.ts';

const perMinute = z.number().positive().max(1e13);

/** The limits of a provider, or of one of its models. */
export const ratesSchema = z
  .strictObject({
    requests_per_minute: perMinute,
    input_tokens_per_minute: perMinute,
    output_tokens_per_minute: perMinute,
    tokens_per_minute: perMinute,
    max_in_flight: z.int().positive(),
    burst_seconds: seconds.describe('The capacity of each bucket, in seconds at its rate. Default: 60'),
  })
  .partial();
export type Rates = z.infer<typeof ratesSchema>;

export const dailyBudgetsSchema = z.strictObject({ daily_budget_usd: usd, daily_budget_tokens: tokenCount }).partial();

/** The limits that apply across the fleet and can be changed at run time. */
export interface FleetLimits extends z.infer<typeof dailyBudgetsSchema> {
  max_concurrent: number;
  paused: boolean;
  providers: Record<string, Rates & { models?: Record<string, Rates> }>;
}
