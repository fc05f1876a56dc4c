import { z } from 'zod';

/** Claude's breakpoint, which gateways also take in Chat Completions. */
export const CacheControl = z.object({ type: z.literal('ephemeral'), ttl: z.enum(['5m', '1h']).optional() }).nullish();

export function ttlMs(control: z.infer<typeof CacheControl>): number | undefined {
  return control ? (control.ttl === '1h' ? 60 : 5) * 60_000 : undefined;
}
