import type { Provider } from '../config/providers.ts';
import { promptTokens, type Tokens } from '../jobs/usage.ts';
import { type BundledPrices, bundledModel } from '../providers/models.ts';

/** In billionths of a dollar a token. */
interface Tier {
  abovePromptTokens: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface ModelFacts {
  contextTokens: number | undefined;
  /** In ascending order, or empty if the price is unknown. */
  tiers: Tier[];
}

const ANTHROPIC_CACHE_WRITE_FACTOR = 1.25;

/** The user's figures over the bundled ones. */
export function modelFacts(provider: Provider, model: string): ModelFacts {
  const bundled = bundledModel(model, provider.base_url);
  const own = Object.hasOwn(provider.models, model) ? provider.models[model] : undefined;
  const base = { ...bundled, ...own };

  const tier = (abovePromptTokens: number, prices: BundledPrices): Tier[] => {
    const { input_usd_per_million: input, output_usd_per_million: output } = prices;
    if (input === undefined || output === undefined) return [];
    // An unknown discount is no discount.
    const cacheRead = prices.cache_read_usd_per_million ?? input;
    const cacheWrite =
      prices.cache_write_usd_per_million ?? input * (provider.api === 'anthropic' ? ANTHROPIC_CACHE_WRITE_FACTOR : 1);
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
  const longPrompts = (bundled.tiers ?? []).flatMap((prices) =>
    tier(prices.above_prompt_tokens, { ...prices, ...own }),
  );
  return { contextTokens: base.context_tokens, tiers: [...tier(-1, base), ...longPrompts] };
}

/** In billionths of a dollar, or undefined if the price is unknown. */
export function costOf({ tiers }: ModelFacts, tokens: Tokens): number | undefined {
  const price = tiers.findLast((tier) => promptTokens(tokens) > tier.abovePromptTokens);
  if (!price) return undefined;
  return Math.round(
    tokens.input_tokens * price.input +
      tokens.cache_read_tokens * price.cacheRead +
      tokens.cache_write_tokens * price.cacheWrite +
      tokens.output_tokens * price.output,
  );
}

/** The most that a token of a call with up to `mostInput` tokens of input can cost. */
export function dearestPrice({ tiers }: ModelFacts, mostInput: number): { input: number; output: number } | undefined {
  const possible = tiers.filter((tier) => mostInput > tier.abovePromptTokens);
  if (possible.length === 0) return undefined;
  return {
    input: Math.max(...possible.flatMap((tier) => [tier.input, tier.cacheRead, tier.cacheWrite])),
    output: Math.max(...possible.map((tier) => tier.output)),
  };
}

export function unpricedMessage(provider: string, model: string): string {
  const table = `providers.${provider}.models.${JSON.stringify(model)}`;
  return (
    `A budget in dollars needs the price of "${model}", which is unknown. Set input_usd_per_million and ` +
    `output_usd_per_million under [${table}] in sluice.toml, or use a budget in tokens.`
  );
}
