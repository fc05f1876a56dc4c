import { z } from 'zod';
import { LIMITS } from './limits.ts';
import { defaultOutputCap } from './output-cap.ts';

export const name = z
  .string()
  .min(1)
  .max(LIMITS.nameLength)
  .refine((text) => text.isWellFormed() && !/\p{Cc}/u.test(text), 'Remove the control or broken characters');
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
  temperature: z.number().min(0).max(2).optional().describe('Many reasoning models refuse any but their default'),
  service_tier: z.enum(SERVICE_TIERS).optional().describe('`flex` is slower, and costs half at OpenAI'),
  timeout_seconds: seconds.describe('The agent’s working time in one attempt. Waiting does not count'),
  setup_timeout_seconds: seconds,
  verify_timeout_seconds: seconds,
  max_attempts: z.int().positive().max(1000),
  backoff_seconds: z
    .number()
    .nonnegative()
    .max(LIMITS.seconds)
    .describe('The delay after the first failed attempt. It doubles'),
});
export type Settings = z.infer<typeof settingsSchema>;

/** The settings that go into a request. One that is not set is not sent. */
export type ModelSettings = Pick<Settings, 'effort' | 'temperature' | 'service_tier'>;

const someSettings = settingsSchema.partial().strip();

/** The settings among other fields, such as an agent's or a job's. */
export const settingsIn = <Fields extends Partial<Settings>>(fields: Fields): Pick<Fields, keyof Settings> =>
  someSettings.parse(fields) as Pick<Fields, keyof Settings>;

export const BUILT_IN_SETTINGS = {
  max_turns: 50,
  max_output_tokens: defaultOutputCap(),
  timeout_seconds: 900,
  setup_timeout_seconds: 900,
  verify_timeout_seconds: 900,
  max_attempts: 3,
  backoff_seconds: 5,
} as const satisfies Partial<Settings>;

/** Lays `over` on `under`. A model of `inherit` lets the one beneath show through. */
export function overlay<Under extends Partial<Settings>, Over extends Partial<Settings>>(
  under: Under,
  over: Over,
): Under & Over {
  return { ...under, ...over, ...(over.model === 'inherit' && { model: under.model }) };
}
