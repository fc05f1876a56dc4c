import { z } from 'zod';

export const RANGE_NAMES = ['5m', '1h', '24h', '7d'] as const;
export type RangeName = (typeof RANGE_NAMES)[number];

/**
 * The ranges that are stored. A longer range has longer steps, so that each has about as many points as a chart fits.
 */
export const RANGES: Record<RangeName, { stepSeconds: number; points: number }> = {
  '5m': { stepSeconds: 2, points: 150 },
  '1h': { stepSeconds: 30, points: 120 },
  '24h': { stepSeconds: 600, points: 144 },
  '7d': { stepSeconds: 3600, points: 168 },
};

const pointSchema = z.object({
  at: z.iso.datetime().describe('The start of the step'),
  input_tokens: z.int(),
  cache_read_tokens: z.int(),
  cache_write_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: z.number().describe('The cost of the calls whose price is known'),
  served_calls: z.int(),
  throttled_calls: z.int().describe('Calls rejected for a rate limit, an overload or an exhausted quota'),
  failed_calls: z.int().describe('Calls that ended in any other error, such as a 500, a timeout or a lost connection'),
  cancelled_calls: z.int().describe('Calls that their job or client stopped'),
  unpriced_calls: z.int().describe('Calls that `cost_usd` leaves out, because their price is unknown'),
});
export type HistoryPoint = z.infer<typeof pointSchema>;

export const historySchema = z.object({
  step_seconds: z.int(),
  points: z.array(pointSchema).describe('The fleet’s usage in each step, oldest first. The last step is incomplete'),
});
export type UsageHistory = z.infer<typeof historySchema>;
