import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { defaultOutputCap } from '../output-cap.ts';

export const name = z
  .string()
  .min(1)
  .max(LIMITS.nameLength)
  .refine(
    (text) => text.isWellFormed() && !/\p{Cc}/u.test(text),
    'Remove the control characters and incomplete Unicode characters',
  );
export const seconds = z.number().positive().max(LIMITS.seconds);
export const usd = z.number().nonnegative().max(LIMITS.usd);
export const tokenCount = z.int().nonnegative().max(LIMITS.tokens);

export const timezone = z.string().refine((timeZone) => {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}, 'Give an IANA time zone, such as "UTC" or "Asia/Shanghai"');

export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export const SERVICE_TIERS = [
  'auto',
  'default',
  'flex',
  'priority',
  'scale',
  'standard_only',
  'on_demand',
  'performance',
] as const;
export type ServiceTier = (typeof SERVICE_TIERS)[number];

/** The keys of `[defaults]`, which an agent, a batch and a job can each override. */
export const settingsSchema = z.strictObject({
  provider: name.describe('The name of a configured provider'),
  model: name.describe('The provider’s name for the model, or `inherit`'),
  max_turns: z.int().positive().describe('How many replies the model may give'),
  max_output_tokens: z.int().positive().max(LIMITS.outputTokens).describe('The cap on each reply, reasoning included'),
  effort: z.enum(EFFORTS).optional().describe('How much the model reasons. Default: the model’s own'),
  temperature: z
    .number()
    .min(0)
    .max(2)
    .optional()
    .describe('Many reasoning models accept only their default temperature'),
  service_tier: z.enum(SERVICE_TIERS).optional().describe('`flex` is slower, and costs half at OpenAI'),
  timeout_seconds: seconds.describe('The agent’s working time in one attempt. Waiting does not count'),
  setup_timeout_seconds: seconds,
  verify_timeout_seconds: seconds,
  max_attempts: z.int().positive().max(1000),
  backoff_seconds: z
    .number()
    .nonnegative()
    .max(LIMITS.seconds)
    .describe('The delay after the first failed attempt. It doubles after each further failure'),
});
export type Settings = z.infer<typeof settingsSchema>;

/** The settings that are sent in a model request. Unset ones are omitted. */
export type ModelSettings = Pick<Settings, 'effort' | 'temperature' | 'service_tier'>;

const partialSettings = settingsSchema.partial().strip();

/** Picks the settings out of a larger object, such as an agent profile or a job. */
export const settingsIn = <Fields extends Partial<Settings>>(fields: Fields): Pick<Fields, keyof Settings> =>
  partialSettings.parse(fields) as Pick<Fields, keyof Settings>;

export const BUILT_IN_SETTINGS = {
  max_turns: 50,
  max_output_tokens: defaultOutputCap(),
  timeout_seconds: 900,
  setup_timeout_seconds: 900,
  verify_timeout_seconds: 900,
  max_attempts: 3,
  backoff_seconds: 5,
} as const satisfies Partial<Settings>;

/** Merges `overrides` into `base`. A model of `inherit` keeps the base's model. */
export function overlay<Base extends Partial<Settings>, Overrides extends Partial<Settings>>(
  base: Base,
  overrides: Overrides,
): Base & Overrides {
  return { ...base, ...overrides, ...(overrides.model === 'inherit' && { model: base.model }) };
}
