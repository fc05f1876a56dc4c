import type { Provider } from '../config/providers.ts';
import { promptTokens, type Tokens } from '../jobs/usage.ts';
import { dialectOf } from '../providers/dialects/dialects.ts';
import { type BundledPrices, type BundledTiers, bundledModel, flexPriceFactor } from '../providers/models.ts';

/** In billionths of a dollar a token. */
interface Tier {
  abovePromptTokens: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface ModelMetadata {
  contextTokens: number | undefined;
  /** In ascending order, or empty if the price is unknown. */
  tiers: Tier[];
  offPeak: { tiers: Tier[]; applies(at: number): boolean } | undefined;
  /** What a service tier costs, as a multiple of the standard price. */
  serviceTierFactors: ReadonlyMap<string | undefined, number>;
}

/** How a call was served, as far as its price depends on that. */
export interface ServiceInfo {
  tier?: string;
  /** When it began and ended. It is off-peak only if both were. */
  times?: number[];
}

/** The user's figures over the bundled ones. */
export function modelMetadata(provider: Provider, model: string): ModelMetadata {
  const { off_peak: offPeak, ...bundled } = bundledModel(model, provider.base_url);
  const own = Object.hasOwn(provider.models, model) ? provider.models[model] : undefined;

  const tier = (abovePromptTokens: number, prices: BundledPrices): Tier[] => {
    const { input_usd_per_million: input, output_usd_per_million: output } = prices;
    if (input === undefined || output === undefined) return [];
    // An unknown discount is no discount.
    const cacheRead = prices.cache_read_usd_per_million ?? input;
    const cacheWrite = prices.cache_write_usd_per_million ?? input * dialectOf(provider.api).cacheWriteFactor;
    return [
      {
        abovePromptTokens,
        input: input * 1000,
        output: output * 1000,
        cacheRead: cacheRead * 1000,
        cacheWrite: cacheWrite * 1000,
      },
    ];
  };
  const tiersOf = ({ tiers = [], ...base }: BundledTiers): Tier[] => [
    ...tier(-1, { ...base, ...own }),
    ...tiers.flatMap((prices) => tier(prices.above_prompt_tokens, { ...prices, ...own })),
  ];
  return {
    contextTokens: own?.context_tokens ?? bundled.context_tokens,
    tiers: tiersOf(bundled),
    offPeak: offPeak && { tiers: tiersOf(offPeak), applies: offPeak.applies },
    serviceTierFactors: new Map(
      Object.entries({ flex: flexPriceFactor(provider.base_url), ...own?.service_tier_factors }),
    ),
  };
}

/** In billionths of a dollar, or undefined if the price is unknown. */
export function costOf(facts: ModelMetadata, tokens: Tokens, { tier, times }: ServiceInfo = {}): number | undefined {
  const { offPeak, serviceTierFactors } = facts;
  const { tiers } = offPeak && times?.every((at) => offPeak.applies(at)) ? offPeak : facts;
  const price = tiers.findLast(({ abovePromptTokens }) => promptTokens(tokens) > abovePromptTokens);
  if (!price) return undefined;
  const standard =
    tokens.input_tokens * price.input +
    tokens.cache_read_tokens * price.cacheRead +
    tokens.cache_write_tokens * price.cacheWrite +
    tokens.output_tokens * price.output;
  return Math.round(standard * (serviceTierFactors.get(tier) ?? 1));
}

/**
 * The most that a token of a call with up to `mostInput` tokens of input can cost. It counts on no discount, because
 * the call may run into peak hours or be served at the standard tier.
 */
export function maxPrice(
  { tiers, serviceTierFactors }: ModelMetadata,
  mostInput: number,
  serviceTier?: string,
): { input: number; output: number } | undefined {
  const possible = tiers.filter((tier) => mostInput > tier.abovePromptTokens);
  if (possible.length === 0) return undefined;
  const factor = Math.max(1, serviceTierFactors.get(serviceTier) ?? 1);
  return {
    input: factor * Math.max(...possible.flatMap((tier) => [tier.input, tier.cacheRead, tier.cacheWrite])),
    output: factor * Math.max(...possible.map((tier) => tier.output)),
  };
}

export function unpricedMessage(provider: string, model: string): string {
  const table = `providers.${provider}.models.${JSON.stringify(model)}`;
  return (
    `A budget in dollars needs the price of "${model}", which is unknown. Set input_usd_per_million and ` +
    `output_usd_per_million under [${table}] in sluice.toml, or use a budget in tokens.`
  );
}
