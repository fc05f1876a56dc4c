import { z } from 'zod';
import { idOf } from './ids.ts';
import { LIMITS } from './limits.ts';
import { REMEDIES } from './remedies.ts';
import { REASONS, type Reason } from './states.ts';
import { commonFieldsSchema } from './submission.ts';

/** Which dead jobs to retry, and how. A job is chosen if it matches every selector that is given. */
export const retrySchema = z
  .strictObject({
    job_ids: z.array(idOf('job')).max(10_000),
    batch_id: idOf('batch'),
    reasons: z.array(z.enum(REASONS)).max(100),
    all: z.boolean(),
    limit: z.int().positive(),
    from: z
      .enum(['checkpoint', 'files', 'scratch'])
      .describe('Keep the conversation and the files (the default), only the files, or neither'),
    message: z
      .string()
      .regex(/\S/, 'Write something, or leave it out')
      .max(LIMITS.promptLength)
      .describe('For the agent'),
    overrides: commonFieldsSchema.omit({ repo: true, base: true, branch: true, run_at: true }),
  })
  .partial()
  .refine(
    (body) => body.all || body.job_ids || body.batch_id || body.reasons,
    'Choose jobs with `job_ids`, `batch_id`, `reasons` or `all: true`',
  )
  .superRefine(({ from = 'checkpoint', overrides = {} }, context) => {
    for (const field of ['prompt', 'agent'].filter((name) => name in overrides && from === 'checkpoint')) {
      const message = `A conversation keeps the ${field} that it began with. Set \`from\` to "files" or "scratch", or send a \`message\``;
      context.addIssue({ code: 'custom', path: ['overrides', field], message });
    }
  });
export type Retry = z.infer<typeof retrySchema>;

export const isChosen = ({ reasons }: Retry, reason: Reason): boolean => reasons?.includes(reason) ?? true;

/**
 * For a schedule. Nobody is there to give a job what it lacks, so one that needs a person is retried only if it or its
 * reason is named. That makes `reasons` beside `all` an addition.
 */
export function isChosenUnattended({ all, job_ids, reasons }: Retry, reason: Reason): boolean {
  if (reasons?.includes(reason)) return true;
  if (reasons && !all) return false;
  return job_ids !== undefined || !REMEDIES[reason].needsHuman;
}
