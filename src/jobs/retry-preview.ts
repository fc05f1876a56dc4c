import { z } from 'zod';
import { REASONS } from './states.ts';

const spentBudgetSchema = z.object({
  account: z
    .enum(['job', 'batch', 'day'])
    .describe('A job’s budget covers its subagents too. A spent daily budget makes jobs wait, and the others end them'),
  batch_id: z.string().optional().describe('Given for a batch’s budget'),
  unit: z.enum(['usd', 'tokens']),
  limit: z.number(),
  spent: z.number(),
  needed: z.number().describe('About the lowest limit that pays for the next call of any of these jobs'),
  job_ids: z.array(z.string()),
});
export type SpentBudget = z.infer<typeof spentBudgetSchema>;

export const retryPreviewSchema = z.object({
  groups: z
    .array(z.object({ reason: z.enum(REASONS), job_ids: z.array(z.string()) }))
    .describe('The selected jobs by reason, largest group first'),
  spent_budgets: z
    .array(spentBudgetSchema)
    .describe(
      'The budgets that cannot pay for a job’s next call. The jobs’ own budgets share one entry for each unit, with the highest of their figures',
    ),
  warnings: z.array(z.string()).describe('What else would end a job at once'),
});
export type RetryPreview = z.infer<typeof retryPreviewSchema>;
