import type { Provider } from '../config/providers.ts';
import { promptTokens, type Tokens } from '../jobs/usage.ts';
import { dialectOf } from '../providers/dialects/dialects.ts';
import { type BundledPrices, type BundledTiers, bundledModel, flexPriceFactor } from '../providers/models.ts';

/** Prices in billionths of a dollar per token. */
interface PriceTier {
  abovePromptTokens: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface ModelMetadata {
  contextTokens: number | undefined;
  /** In ascending order, or empty if the price is unknown. */
  tiers: PriceTier[];
  /** If false, cache reads are billed at the input price, and what they saved is unknown. */
  hasCachePrice: boolean;
  offPeak: { tiers: PriceTier[]; applies(at: number): boolean } | undefined;
  /** What a service tier costs, as a multiple of the standard price. */
  serviceTierFactors: ReadonlyMap<string | undefined, number>;
}

/** How a call was served, as far as its price depends on that. */
export interface ServiceInfo {
  tier?: string;
  /** The call's start and end. The off-peak price applies only if both are off-peak. */
  times?: number[];
}

/** A model's prices and context window. Configured values override the bundled ones. */
export function modelMetadata(provider: Provider, model: string): ModelMetadata {
  const { off_peak: offPeak, ...bundled } = bundledModel(model, provider.base_url);
  const configured = Object.hasOwn(provider.models, model) ? provider.models[model] : undefined;

  const tier = (abovePromptTokens: number, prices: BundledPrices): PriceTier[] => {
    const { input_usd_per_million: input, output_usd_per_million: output } = prices;
    if (input === undefined || output === undefined) return [];
    // A cache price that is not known is taken to have no discount.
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
  const tiersOf = ({ tiers = [], ...base }: BundledTiers): PriceTier[] => [
    ...tier(-1, { ...base, ...configured }),
    ...tiers.flatMap((prices) => tier(prices.above_prompt_tokens, { ...prices, ...configured })),
  ];
  return {
    contextTokens: configured?.context_tokens ?? bundled.context_tokens,
    tiers: tiersOf(bundled),
    hasCachePrice: { ...bundled, ...configured }.cache_read_usd_per_million !== undefined,
    offPeak: offPeak && { tiers: tiersOf(offPeak), applies: offPeak.applies },
    serviceTierFactors: new Map(
      Object.entries({ flex: flexPriceFactor(provider.base_url), ...configured?.service_tier_factors }),
    ),
  };
}

/** The prices that apply to a prompt of this size. */
export const tierFor = (tiers: PriceTier[], tokens: Tokens): PriceTier | undefined =>
  tiers.findLast(({ abovePromptTokens }) => promptTokens(tokens) > abovePromptTokens);

/** In billionths of a dollar, or undefined if the price is unknown. */
export function costOf(metadata: ModelMetadata, tokens: Tokens, { tier, times }: ServiceInfo = {}): number | undefined {
  const { offPeak, serviceTierFactors } = metadata;
  const { tiers } = offPeak && times?.every((at) => offPeak.applies(at)) ? offPeak : metadata;
  const price = tierFor(tiers, tokens);
  if (!price) return undefined;
  const standard =
    tokens.input_tokens * price.input +
    tokens.cache_read_tokens * price.cacheRead +
    tokens.cache_write_tokens * price.cacheWrite +
    tokens.output_tokens * price.output;
  return Math.round(standard * (serviceTierFactors.get(tier) ?? 1));
}

/**
 * The highest price per token for a call with up to `maxInputTokens` of input. It assumes no discount, because the call
 * may run into peak hours or be served at the standard tier.
 */
export function maxPrice(
  { tiers, serviceTierFactors }: ModelMetadata,
  maxInputTokens: number,
  serviceTier?: string,
): { input: number; output: number } | undefined {
  const possible = tiers.filter((tier) => maxInputTokens > tier.abovePromptTokens);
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
