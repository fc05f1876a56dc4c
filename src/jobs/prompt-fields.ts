import { z } from 'zod';
import { LIMITS } from './limits.ts';

/** The fields of a job that add to its first message. */
export const promptFields = {
  instructions: z
    .string()
    .max(LIMITS.promptLength)
    .overwrite((text) => text.toWellFormed())
    .describe('Text that goes before the prompt, and is cached across the jobs that share it'),
  attach: z
    .array(z.string().min(1).max(LIMITS.pathLength), { error: 'Give a list of files, such as ["{{path}}"]' })
    .max(LIMITS.attachments)
    .describe('The files whose content is in the first message'),
};
