import type { Api } from './types.ts';

/** How a model caches prompts, as its provider documents. */
export interface CacheRules {
  /**
   * - `marked`: only up to the blocks that a request marks with `cache_control`. Writes are billed.
   * - `implicit`: up to the last block, and to those with a `prompt_cache_breakpoint`. Writes are billed.
   * - `automatic`: every prefix, unasked and at no charge, also one that ends inside a block.
   */
  mode: 'marked' | 'implicit' | 'automatic';
  minTokens: number;
}

/** The first row that matches decides. A made-up model has no minimum, so that small prompts show caching too. */
const MIN_TOKENS: [model: RegExp, tokens: number][] = [
  [/claude-(opus-4[-.][56]|haiku-4[-.]5)/, 4096],
  [/claude-opus-4[-.]7|gpt-5\.5/, 2048],
  [/claude-(fable|opus-5|[a-z]+-5[-.][5-9])/, 512],
  [/claude-|gpt-/, 1024],
];

export function cacheRulesOf(api: Api, model: string): CacheRules {
  const minTokens = MIN_TOKENS.find(([pattern]) => pattern.test(model))?.[1] ?? 0;
  if (api === 'anthropic' || model.includes('claude')) return { mode: 'marked', minTokens };
  return { mode: /gpt-(5\.[6-9]|[6-9])/.test(model) ? 'implicit' : 'automatic', minTokens };
}
