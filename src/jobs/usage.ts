/** The tokens of one model call. `input_tokens` excludes cached tokens, whatever the provider's convention. */
export interface Tokens {
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
}

export const NO_TOKENS: Readonly<Tokens> = {
  input_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  output_tokens: 0,
};

/** All tokens that the model read, cached or not. */
export const promptTokens = (tokens: Tokens): number =>
  tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens;

/** Money is counted in whole billionths of a dollar, so that sums are exact. */
export const totalTokens = (tokens: Tokens): number => promptTokens(tokens) + tokens.output_tokens;

export const toNanoUsd = (usd: number): number => Math.round(usd * 1e9);
export const fromNanoUsd = (nano: number): number => nano / 1e9;

/** `cost_usd` is null if any call has no price. `known_cost_usd` is then the cost of the others, if there are any. */
export interface Cost {
  cost_usd: number | null;
  known_cost_usd?: number;
}

export function toCost(nanoUsd: number, hasUnpricedCalls: boolean): Cost {
  if (!hasUnpricedCalls) return { cost_usd: fromNanoUsd(nanoUsd) };
  return { cost_usd: null, ...(nanoUsd > 0 && { known_cost_usd: fromNanoUsd(nanoUsd) }) };
}

/** The cost of the calls that have a price. */
export const knownUsd = ({ cost_usd, known_cost_usd = 0 }: Cost): number => cost_usd ?? known_cost_usd;
