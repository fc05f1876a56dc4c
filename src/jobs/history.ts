import { z } from 'zod';

export const RANGE_NAMES = ['5m', '1h', '24h', '7d'] as const;
export type RangeName = (typeof RANGE_NAMES)[number];

/** All that is kept. A longer range has longer steps, so that each is about as many points as a plot has room for. */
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
  cost_usd: z.number().describe('Of the calls whose price is known'),
  served_calls: z.int(),
  throttled_calls: z.int().describe('Refused for a rate limit, an overload or a spent quota'),
});
export type HistoryPoint = z.infer<typeof pointSchema>;

export const historySchema = z.object({
  step_seconds: z.int(),
  points: z.array(pointSchema).describe('What the fleet used in each step, oldest first. The last is still under way'),
});
export type UsageHistory = z.infer<typeof historySchema>;
