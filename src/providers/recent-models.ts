import type { ModelInfo, ModelPrice } from '@pydantic/genai-prices';

type Prices = [input: number, cacheRead: number, cacheWrite: number, output: number];

const claude = (...[input, read, write, output]: Prices): ModelPrice => ({
  input_mtok: input,
  cache_read_mtok: read,
  cache_write_mtok: write,
  output_mtok: output,
});

/** Above 272,000 tokens of input, the whole call costs more. */
function gpt(...[input, read, write, output]: Prices): ModelPrice {
  const tiered = (base: number, factor: number) => ({ base, tiers: [{ start: 272_000, price: base * factor }] });
  return {
    input_mtok: tiered(input, 2),
    cache_read_mtok: tiered(read, 2),
    cache_write_mtok: tiered(write, 2),
    output_mtok: tiered(output, 1.5),
  };
}

const ROWS: [id: string, prices: ModelPrice, contextWindow?: number][] = [
  ['claude-opus-5-6', claude(4, 0.2, 5, 20), 1_000_000],
  ['claude-sonnet-5-6', claude(2, 0.1, 2.5, 10), 1_000_000],
  ['claude-fable-5-2', claude(8, 0.2, 10, 40), 1_000_000],
  ['claude-mythos-5', { input_mtok: 10, output_mtok: 50 }],
  ['gpt-6.2-astra', gpt(8, 0.4, 10, 40), 1_050_000],
  ['gpt-6.3-astra', gpt(8, 0.4, 10, 40), 1_050_000],
  ['gpt-6.2-sol', gpt(2, 0.1, 2.5, 10), 1_050_000],
  ['gpt-6.1-terra', gpt(1, 0.05, 1.25, 5), 1_050_000],
];

/**
 * Models that @pydantic/genai-prices 0.1.13 lacks, in dollars per million tokens, as of 27 December 2026. The figures
 * are from the makers' pages and from third-party launch notes. The library wins, so delete a row once it has the model.
 */
export const RECENT_MODELS: readonly ModelInfo[] = ROWS.map(([id, prices, context_window]) => ({
  id,
  match: { equals: id },
  prices,
  context_window,
}));
