import { z } from 'zod';

/** These waits have a cause outside the batch's own order, and can last for hours. */
export const HOLD_WAITS = ['budget', 'quota', 'provider', 'rate_limit', 'repository', 'schedule'] as const;

export const holdSchema = z.object({
  waiting_on: z.enum(HOLD_WAITS),
  jobs: z.int().describe('The number of the batch’s queued jobs with this wait'),
  job_id: z.string().describe('One of them. The other fields are its own'),
  waiting_detail: z.string().nullable(),
  wake_at: z.iso.datetime().nullable().describe('When the job next tries to run'),
});
export type Hold = z.infer<typeof holdSchema>;
