import { z } from 'zod';
import { LIMITS } from '../limits.ts';

const attachedPath = z
  .string()
  .min(1)
  .max(LIMITS.pathLength)
  .refine((path) => !/^(\/|\.\.(\/|$))|\0/.test(path), 'Give a path inside the workspace, relative to its root');

/** The fields of a job that add to its first message. */
export const promptFields = {
  instructions: z
    .string()
    .max(LIMITS.promptLength)
    .overwrite((text) => text.toWellFormed())
    .describe('Text that goes before the prompt, and is cached across the jobs that share it'),
  attach: z
    .array(attachedPath, { error: 'Give a list of files, such as ["{{path}}"]' })
    .max(LIMITS.attachments, `Attach at most ${LIMITS.attachments} files`)
    .describe('The files whose content is in the first message'),
};

/** Set by the planner. It depends on the other jobs of a submission, so it is not part of what the user asked for. */
export const sharedPrefixLengths = z
  .array(z.int())
  .optional()
  .describe(
    'How many characters at the start of `instructions` and `prompt` are cached across jobs. Sluice finds them',
  );
