import { z } from 'zod';
import { idOf } from './ids.ts';
import { LIMITS } from './limits.ts';
import { REMEDIES } from './remedies.ts';
import { REASONS, type Reason } from './states.ts';
import { commonFieldsSchema } from './submission.ts';

/** These fields shape a conversation's first message, so a retry that changes one starts a new conversation. */
export const FIRST_MESSAGE_FIELDS = ['instructions', 'attach', 'transform'] as const;

export const messageSchema = (ifEmpty: string): z.ZodString =>
  z.string().regex(/\S/, ifEmpty).max(LIMITS.promptLength).describe('A message that the agent gets before it resumes');

/** Which dead jobs to retry, and how. A job is selected if it matches every selector that is given. */
export const retrySchema = z
  .strictObject({
    job_ids: z.array(idOf('job')).max(LIMITS.jobIdsPerRetry),
    batch_id: idOf('batch'),
    reasons: z.array(z.enum(REASONS)).max(100),
    all: z.boolean(),
    limit: z.int().positive(),
    from: z
      .enum(['checkpoint', 'files', 'scratch'])
      .describe('Keep the conversation and the files (the default), only the files, or neither'),
    message: messageSchema('The message is empty. Write one, or leave `message` out'),
    overrides: commonFieldsSchema.omit({ repo: true, base: true, branch: true, run_at: true }),
  })
  .partial()
  .refine(
    (body) => body.all || body.job_ids || body.batch_id || body.reasons,
    'Choose jobs with `job_ids`, `batch_id`, `reasons` or `all: true`',
  )
  .superRefine(({ from, overrides = {} }, context) => {
    if (from === 'files' || from === 'scratch') return;
    for (const field of ['prompt', 'agent', ...(from ? FIRST_MESSAGE_FIELDS : [])].filter(
      (name) => name in overrides,
    )) {
      const message = `A conversation keeps the ${field} that it began with. Set \`from\` to "files" or "scratch", or send a \`message\``;
      context.addIssue({ code: 'custom', path: ['overrides', field], message });
    }
  });
export type Retry = z.infer<typeof retrySchema>;

export const isSelected = ({ reasons }: Retry, reason: Reason): boolean => reasons?.includes(reason) ?? true;

/**
 * Selects jobs for a scheduled retry. No one is there to intervene, so a job that needs a human is retried only if its
 * id or its reason is named. With `all`, `reasons` therefore adds to the selection instead of narrowing it.
 */
export function isSelectedBySchedule({ all, job_ids, reasons }: Retry, reason: Reason): boolean {
  if (reasons?.includes(reason)) return true;
  if (reasons && !all) return false;
  return job_ids !== undefined || !REMEDIES[reason].needsHuman;
}
