import { isInDomain } from '../http/url.ts';
import { asCost, asCount, asObject, asString, isObject, type Json } from '../json.ts';
import { takesExplicitBreakpoints } from '../prompt-cache.ts';
import type { Metering, ModelRequest } from '../types.ts';
import type { Dialect } from './dialect.ts';

/** What Chat Completions and Responses have in common. */
export const OPENAI_DIALECT = {
  // A base includes a version, which need not be v1 or come last (`/v1beta/openai`). An Azure deployment has none.
  versionPattern: /\/v\d[^/]*(\/|$)|\/openai\/deployments\/[^/]+$/,
  azurePath: '/openai',
  headers: ({ key }): Record<string, string> => (key ? { authorization: `Bearer ${key}` } : {}),
  serviceTier: (tier) => (tier === 'standard_only' ? 'default' : tier),
  errorBody: (type, message) => ({ error: { type, code: type, message } }),
  limitsCountCacheReads: true,
  limitsReserveOutputCap: true,
  cacheWriteFactor: 1,
} satisfies Partial<Dialect>;

/** Routes a conversation to the server that caches its prompt. Other providers may reject these fields. */
export function cacheRouting({ cacheKey, model, conversation }: ModelRequest, hostname: string): Json {
  if (!cacheKey) return {};
  if (isInDomain(hostname, 'openrouter.ai')) return { session_id: cacheKey };
  const takesKey =
    isInDomain(hostname, 'api.openai.com') ||
    // Azure and gateways pass the key on to OpenAI's models. They get it only where jobs have a prefix to share.
    (conversation.shared_prefix_lengths?.length && (isInDomain(hostname, 'azure.com') || /\bgpt-[4-9]/.test(model)));
  return takesKey ? { prompt_cache_key: cacheKey } : {};
}

/** Whether a request ends its system prompt and its shared prefixes with OpenAI's explicit breakpoints. */
export const hasExplicitBreakpoints = ({ cacheKey, model, conversation }: ModelRequest): boolean =>
  cacheKey !== undefined && conversation.shared_prefix_lengths !== undefined && takesExplicitBreakpoints(model);

/** Both dialects count cached tokens as input. They differ only in what they call the two sides. */
export function meteringOf({ usage, service_tier }: Json, input: string, output: string): Metering | undefined {
  if (!isObject(usage)) return undefined;
  const prompt = asCount(usage[`${input}_tokens`]);
  if (prompt === undefined) return undefined;

  const details = asObject(usage[`${input}_tokens_details`]);
  const read = asCount(details.cached_tokens) ?? asCount(usage.prompt_cache_hit_tokens) ?? 0;
  const written = asCount(details.cache_write_tokens) ?? asCount(usage.cache_creation_input_tokens) ?? 0;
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
  const serviceTier = asString(service_tier);
  return {
    tokens,
    ...(cost !== undefined && upstream !== undefined && { costUsd: cost + upstream }),
    ...(serviceTier && { serviceTier }),
  };
}
