import { z } from 'zod';

/** An agent's own account of where it stands. */
export const progressSchema = z.object({
  completed_steps: z.array(z.string()),
  next_action: z.string(),
  blocker: z.string().optional(),
});
export type Progress = z.infer<typeof progressSchema>;
