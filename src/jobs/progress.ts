import { z } from 'zod';

/** The progress that an agent reports about itself. */
export const progressSchema = z.object({
  completed_steps: z.array(z.string()),
  next_action: z.string(),
  blocker: z.string().optional(),
});
export type Progress = z.infer<typeof progressSchema>;
