import { findProvider, type MatchLogic, type ModelInfo, type ModelPrice } from '@pydantic/genai-prices';

export interface BundledPrices {
  input_usd_per_million?: number;
  output_usd_per_million?: number;
  cache_read_usd_per_million?: number;
  cache_write_usd_per_million?: number;
}

export interface BundledModel extends BundledPrices {
  context_tokens?: number;
  /** In ascending order. The last tier that a prompt exceeds prices the whole call. */
  tiers?: (BundledPrices & { above_prompt_tokens: number })[];
}

const PRICE_KEYS = [
  ['input_usd_per_million', 'input_mtok'],
  ['output_usd_per_million', 'output_mtok'],
  ['cache_read_usd_per_million', 'cache_read_mtok'],
  ['cache_write_usd_per_million', 'cache_write_mtok'],
] as const;

/**
 * Models that only their maker runs, so that an unknown host must be a gateway to it. An open model on an unknown
 * host may be local, where neither the maker's price nor its context window applies.
 */
const MAKERS: [model: RegExp, providerId: string][] = [
  [/^claude-/, 'anthropic'],
  [/^(gpt-\d|o\d)/, 'openai'],
  [/^gemini-/, 'google'],
  [/^grok-/, 'x-ai'],
];

/** What names a release of a model rather than another model. */
const RELEASE_SUFFIX = /(-latest|-preview(-\d\d-\d\d(\d\d)?)?|[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d{3,4})$/;

/** What the bundled data knows of a model at a host. What it does not know is absent, never zero. */
export function bundledModel(model: string, baseUrl: string, now = Date.now()): BundledModel {
  const info = findModel(model.toLowerCase().replace(/^models\//, ''), baseUrl);
  if (!info) return {};
  const prices = pricesInForce(info, now);
  const starts = PRICE_KEYS.flatMap(([, key]) => {
    const price = prices[key];
    return typeof price === 'object' ? price.tiers.map((tier) => tier.start) : [];
  });
  const tiers = [...new Set(starts)]
    .sort((a, b) => a - b)
    .map((start) => ({ above_prompt_tokens: start, ...pricesAbove(start, prices) }));
  return {
    ...pricesAbove(0, prices),
    ...(info.context_window && { context_tokens: info.context_window }),
    ...(tiers.length > 0 && { tiers }),
  };
}

function findModel(name: string, baseUrl: string): ModelInfo | undefined {
  const maker = MAKERS.find(([pattern]) => pattern.test(name))?.[1];
  const provider =
    findProvider({ providerApiUrl: baseUrl }) ?? (maker ? findProvider({ providerId: maker }) : undefined);
  if (!provider) return undefined;
  const fallbacks = provider.fallback_model_providers?.map((providerId) => findProvider({ providerId })) ?? [];
  const models = [provider, ...fallbacks].flatMap((source) => source?.models ?? []);
  const named = (wanted: string): ModelInfo | undefined =>
    models.find((info) => info.id.toLowerCase() === wanted) ?? models.find((info) => names(info.match, wanted));
  return named(name) ?? named(name.replace(RELEASE_SUFFIX, ''));
}

/** The data's own matching, with prefixes and substrings read as whole names: `gpt-9-pro` is no `gpt-9`. */
function names(logic: MatchLogic, name: string): boolean {
  if ('or' in logic) return logic.or.some((clause) => names(clause, name));
  if ('and' in logic) return logic.and.every((clause) => names(clause, name));
  if ('regex' in logic) return new RegExp(logic.regex).test(name);
  return Object.values<string>(logic).some((text) => text.toLowerCase() === name);
}

/** Where the price depends on the hour this is the dearest, so that a budget holds at any time of day. */
function pricesInForce({ prices }: ModelInfo, now: number): ModelPrice {
  if (!Array.isArray(prices)) return prices;
  const standing = prices.findLast(
    ({ constraint }) => !constraint || (constraint.type === 'start_date' && Date.parse(constraint.start_date) <= now),
  );
  const hourly = prices.filter(({ constraint }) => constraint?.type === 'time_of_date');
  const dearness = (price: ModelPrice): number => pricesAbove(0, price).output_usd_per_million ?? 0;
  return hourly.reduce((a, { prices: b }) => (dearness(b) > dearness(a) ? b : a), standing?.prices ?? {});
}

function pricesAbove(promptTokens: number, prices: ModelPrice): BundledPrices {
  const result: BundledPrices = {};
  for (const [field, key] of PRICE_KEYS) {
    const price = prices[key];
    if (typeof price === 'number') result[field] = price;
    else if (price) result[field] = price.tiers.findLast((tier) => tier.start <= promptTokens)?.price ?? price.base;
  }
  return result;
}
