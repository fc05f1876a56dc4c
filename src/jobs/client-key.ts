import { z } from 'zod';
import { name, usd } from './fields/settings.ts';
import { unconfirmedSchema, usageSchema } from './job.ts';

/** Where the API serves the model routes that a client key opens. */
export const GATEWAY_PATH = '/gateway';
export const MAX_CLIENT_KEYS = 1000;
const MAX_TTL_SECONDS = 366 * 24 * 3600;

export const clientKeyInputSchema = z.strictObject({
  name: name.describe('What limits, reports and metrics call its use. Several keys may have one name'),
  provider: z.string().optional().describe('Default: the default provider'),
  budget_usd: usd.optional().describe('A hard limit in dollars, for the life of the key. Its models must have prices'),
  ttl_seconds: z
    .int()
    .min(1)
    .max(MAX_TTL_SECONDS)
    .optional()
    .describe('The key expires this long after it was created or last renewed. Default: never'),
});
export type ClientKeyInput = z.infer<typeof clientKeyInputSchema>;

export const clientKeySchema = z.object({
  id: z.string(),
  name: z.string(),
  provider: z.string(),
  budget_usd: z.number().nullable(),
  usage: usageSchema,
  unconfirmed: unconfirmedSchema,
  created_at: z.iso.datetime(),
  expires_at: z.iso.datetime().nullable(),
});
export type ClientKey = z.infer<typeof clientKeySchema>;

export const newClientKeySchema = clientKeySchema.extend({
  key: z.string().describe('Shown only here'),
  base_url: z.string().describe('The base URL for the SDK of the provider’s wire format'),
});
export type NewClientKey = z.infer<typeof newClientKeySchema>;
