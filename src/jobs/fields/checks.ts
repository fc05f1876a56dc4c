import { z } from 'zod';
import { FLAG_KINDS } from '../flags.ts';
import { LIMITS } from '../limits.ts';
import { outputSchemaField } from './output-schema.ts';
import { settingsSchema } from './settings.ts';

const modelChoice = settingsSchema.pick({ provider: true, model: true, effort: true }).partial();
/** A provider, model and effort. Each one that is unset is the job's own. */
export type ModelChoice = z.infer<typeof modelChoice>;

const reviewPrompt = z
  .string()
  .regex(/\S/, 'The prompt is empty. Say what the reviewer should look for, or leave `prompt` out')
  .max(LIMITS.reviewPromptLength)
  .describe('What the reviewer must check, in addition to the task');

/** The fields of a job that say which checks its work must pass, and what happens when it fails one. */
export const checkFields = {
  changes: z
    .enum(['required', 'expected', 'optional'])
    .describe(
      'Whether the job must change a file. With `expected` the agent may say that no change is needed. Default: `expected` for the built-in agent with a write scope, or else `optional`',
    ),
  reject_flags: z
    .array(z.enum(FLAG_KINDS), { error: 'Give a list of kinds of flag, such as ["tests_weakened"]' })
    .max(100)
    .describe('The kinds of flag that send the work back to the agent'),
  verify_in: z
    .enum(['clean', 'workspace'])
    .describe(
      'With `clean`, `verify` sees only what will land and what `setup` made. Default: `clean` if the job has `setup`',
    ),
  review: z
    .union([z.boolean(), modelChoice.extend({ prompt: reviewPrompt.optional() })], {
      error: 'Give true, or an object with any of `prompt`, `provider`, `model` and `effort`',
    })
    .describe('A second conversation must approve the work before it lands'),
  output_schema: outputSchemaField,
  escalate: z
    .array(
      modelChoice.refine((choice) => Object.keys(choice).length > 0, 'Give a `model`, a `provider` or an `effort`'),
      { error: 'Give a list, such as [{"model": "a-larger-model"}]' },
    )
    .max(LIMITS.escalations)
    .describe('Each failure of the work moves the next attempt to the next of these models'),
};
