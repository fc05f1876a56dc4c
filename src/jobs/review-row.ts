import { z } from 'zod';
import { FLAG_KINDS } from './flags.ts';
import { JOB_STATES, REASONS } from './states.ts';

/** Why a person should look at a job. */
const REVIEW_GROUPS = ['flagged', 'rejected', 'unchanged', 'corrected', 'unchecked', 'clean', 'reverted'] as const;
export type ReviewGroup = (typeof REVIEW_GROUPS)[number];

export const reviewRowSchema = z.object({
  id: z.string(),
  name: z.string().describe('The job’s key, or else the start of its prompt'),
  state: z.enum(JOB_STATES),
  group: z
    .enum(REVIEW_GROUPS)
    .nullable()
    .describe(
      '`rejected`: dead of `review_rejected`, `flagged` or `no_changes`, or dead with work on the branch. `corrected`: succeeded after one of those three failures. Null if the job has nothing to review',
    ),
  flags: z.array(z.enum(FLAG_KINDS)),
  reason: z.enum(REASONS).nullable().describe('Why a dead job died, or the last rejection of a job that succeeded'),
  digest: z.string().describe('Changes whenever the job ends again, or its commit changes'),
});
export type ReviewRow = z.infer<typeof reviewRowSchema>;
