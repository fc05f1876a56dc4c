import { asCost, asCount, asObject, isObject, type Json } from './json.ts';
import type { Endpoint, Metering } from './types.ts';
import { isWithin } from './url.ts';

export const bearerHeaders = ({ key }: Endpoint): Record<string, string> =>
  key ? { authorization: `Bearer ${key}` } : {};

/** Keeps a conversation where its prompt is cached. Other servers may reject a field that they do not know. */
export function cacheRouting(cacheKey: string | undefined, hostname: string): Json {
  if (!cacheKey) return {};
  if (isWithin(hostname, 'api.openai.com')) return { prompt_cache_key: cacheKey };
  if (isWithin(hostname, 'openrouter.ai')) return { session_id: cacheKey };
  return {};
}

/** Both dialects count cached tokens as input. They differ only in what they call the two sides. */
export function meteringOf(usage: unknown, input: string, output: string): Metering | undefined {
  if (!isObject(usage)) return undefined;
  const prompt = asCount(usage[`${input}_tokens`]);
  if (prompt === undefined) return undefined;

  const details = asObject(usage[`${input}_tokens_details`]);
  const read = asCount(details.cached_tokens) ?? asCount(usage.prompt_cache_hit_tokens) ?? 0;
  const written = asCount(details.cache_write_tokens) ?? 0;
  const tokens = {
    input_tokens: Math.max(0, prompt - read - written),
    cache_read_tokens: read,
    cache_write_tokens: written,
    // Gemini bills thinking, but may count it only in the total.
    output_tokens: Math.max(asCount(usage[`${output}_tokens`]) ?? 0, (asCount(usage.total_tokens) ?? 0) - prompt),
  };
  // With the user's own upstream key, OpenRouter's figure is only its fee.
  const upstream = usage.is_byok === true ? asCost(asObject(usage.cost_details).upstream_inference_cost) : 0;
  const cost = asCost(usage.cost);
  return cost === undefined || upstream === undefined ? { tokens } : { tokens, costUsd: cost + upstream };
}
