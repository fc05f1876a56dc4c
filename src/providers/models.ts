import { findProvider, type MatchLogic, type ModelInfo, type ModelPrice } from '@pydantic/genai-prices';
import { RECENT_MODELS } from './recent-models.ts';

export interface BundledPrices {
  input_usd_per_million?: number;
  output_usd_per_million?: number;
  cache_read_usd_per_million?: number;
  cache_write_usd_per_million?: number;
}

export interface BundledTiers extends BundledPrices {
  /** In ascending order. The last tier that a prompt exceeds prices the whole call. */
  tiers?: (BundledPrices & { above_prompt_tokens: number })[];
}

/** Where the price depends on the hour, these are the peak prices. */
export interface BundledModel extends BundledTiers {
  /** The most that a prompt can hold. */
  context_tokens?: number;
  off_peak?: BundledTiers & { applies: (at: number) => boolean };
}

const PRICE_KEYS = [
  ['input_usd_per_million', 'input_mtok'],
  ['output_usd_per_million', 'output_mtok'],
  ['cache_read_usd_per_million', 'cache_read_mtok'],
  ['cache_write_usd_per_million', 'cache_write_mtok'],
] as const;

/**
 * Proprietary models, for which an unknown host must be a gateway to the vendor. An open model on an unknown host may
 * be local, where neither the vendor's price nor its context window applies.
 */
const VENDORS: [model: RegExp, providerId: string][] = [
  [/^claude-/, 'anthropic'],
  [/^(gpt-\d|o\d)/, 'openai'],
  [/^gemini-/, 'google'],
  [/^grok-/, 'x-ai'],
];

/** A suffix that names a release of a model, not a different model. */
const RELEASE_SUFFIX = /(-latest|-preview(-\d\d-\d\d(\d\d)?)?|[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d{3,4})$/;

/**
 * A Bedrock id, such as `eu.anthropic.claude-opus-5-v1:0`. It captures the region and the vendor's name for the model.
 */
const BEDROCK_ID = /^(?:([a-z-]+)\.)?(?:anthropic|openai)\.(.+?)(?:-v\d(?::\d)?)?$/;
const REGIONAL_OPENAI_URL = /^https:\/\/[a-z]+\.api\.openai\.com/;
const REGIONAL_PRICE_FACTOR = 1.1;

/** The window of these models includes 128,000 tokens that only output may use. */
const INPUT_CAP = { model: /gpt-6/, tokens: 922_000 };
/** The data has these models' peak hours, but not that they apply only from Monday to Friday. */
const PEAKS_ON_WEEKDAYS = /^deepseek-(flash|v4)/;
/** Of the providers that the data knows, these bill the flex tier at half price. Groq, for one, does not. */
const HALF_PRICE_FLEX = ['openai', 'azure', 'google', 'aws', 'openrouter'];

/** The bundled prices and window of a model at a host. Unknown values are absent, never zero. */
export function bundledModel(model: string, baseUrl: string, now = Date.now()): BundledModel {
  const { info, factor } = findModel(model.toLowerCase().replace(/^models\//, ''), baseUrl);
  if (!info) return {};
  const { standard, peak, isPeak } = pricesInForce(info, now);
  const window = info.context_window;
  return {
    ...tiersOf(peak, factor),
    ...(window && { context_tokens: INPUT_CAP.model.test(info.id) ? Math.min(window, INPUT_CAP.tokens) : window }),
    ...(peak !== standard && { off_peak: { ...tiersOf(standard, factor), applies: (at) => !isPeak(at) } }),
  };
}

/** The price of a flex call as a multiple of the standard one. An unknown host is assumed to be a gateway to OpenAI. */
export const flexPriceFactor = (baseUrl: string): number =>
  HALF_PRICE_FLEX.includes(findProvider({ providerApiUrl: baseUrl })?.id ?? 'openai') ? 0.5 : 1;

/** False for a known provider, and for a proprietary model. */
export const mayBeSelfHosted = (model: string, baseUrl: string): boolean =>
  !findProvider({ providerApiUrl: baseUrl }) && !vendorOf(vendorModelName(model.toLowerCase()));

const vendorOf = (name: string): string | undefined => VENDORS.find(([pattern]) => pattern.test(name))?.[1];

/** Bedrock and OpenRouter prefix the vendor, and OpenRouter writes Claude's versions with a dot. */
function vendorModelName(name: string): string {
  const bare = BEDROCK_ID.exec(name)?.[2] ?? name.replace(/^(anthropic|openai)\//, '');
  return bare.startsWith('claude-') ? bare.replaceAll('.', '-') : bare;
}

/** The host's own entry for a model, or else the vendor's. `factor` is the surcharge of a regional endpoint. */
function findModel(name: string, baseUrl: string): { info: ModelInfo | undefined; factor: number } {
  const host = findProvider({ providerApiUrl: baseUrl });
  const providerIds = host ? [host.id, ...(host.fallback_model_providers ?? [])] : [];
  const listed = modelNamed(name, providerIds.flatMap(modelsOf));
  if (listed) return { info: listed, factor: 1 };

  const bare = vendorModelName(name);
  const vendor = vendorOf(bare);
  const bedrock = BEDROCK_ID.exec(name);
  const isRegional = bedrock ? bedrock[1] !== 'global' : REGIONAL_OPENAI_URL.test(baseUrl);
  return {
    info: vendor ? modelNamed(bare, [...modelsOf(vendor), ...RECENT_MODELS]) : undefined,
    factor: isRegional ? REGIONAL_PRICE_FACTOR : 1,
  };
}

const modelsOf = (providerId: string): ModelInfo[] => findProvider({ providerId })?.models ?? [];

function modelNamed(name: string, models: ModelInfo[]): ModelInfo | undefined {
  const named = (wanted: string): ModelInfo | undefined =>
    models.find((info) => info.id.toLowerCase() === wanted) ?? models.find((info) => matchesName(info.match, wanted));
  return named(name) ?? named(name.replace(RELEASE_SUFFIX, ''));
}

/**
 * The library's match rules, with prefixes and substrings read as whole names, so `gpt-9-pro` does not match `gpt-9`.
 */
function matchesName(logic: MatchLogic, name: string): boolean {
  if ('or' in logic) return logic.or.some((clause) => matchesName(clause, name));
  if ('and' in logic) return logic.and.every((clause) => matchesName(clause, name));
  if ('regex' in logic) return new RegExp(logic.regex).test(name);
  return Object.values<string>(logic).some((text) => text.toLowerCase() === name);
}

interface PricesInForce {
  standard: ModelPrice;
  /** The highest price of the day. It is the same object as `standard` if the hour makes no difference. */
  peak: ModelPrice;
  isPeak: (at: number) => boolean;
}

function pricesInForce({ id, prices }: ModelInfo, now: number): PricesInForce {
  if (!Array.isArray(prices)) return { standard: prices, peak: prices, isPeak: () => true };
  const standard =
    prices.findLast(
      ({ constraint }) => !constraint || (constraint.type === 'start_date' && Date.parse(constraint.start_date) <= now),
    )?.prices ?? {};
  const hours = prices.flatMap(({ constraint, prices }) =>
    constraint?.type === 'time_of_date' ? [{ ...constraint, prices }] : [],
  );
  const outputPrice = (price: ModelPrice): number => pricesAbove(0, price, 1).output_usd_per_million ?? 0;
  return {
    standard,
    peak: hours.reduce((a, { prices: b }) => (outputPrice(b) > outputPrice(a) ? b : a), standard),
    isPeak(at) {
      const date = new Date(at);
      if (PEAKS_ON_WEEKDAYS.test(id) && [0, 6].includes(date.getUTCDay())) return false;
      const time = `${date.toISOString().slice(11, 19)}Z`;
      return hours.some(({ start_time, end_time }) => start_time <= time && time < end_time);
    },
  };
}

function tiersOf(prices: ModelPrice, factor: number): BundledTiers {
  const starts = PRICE_KEYS.flatMap(([, key]) => {
    const price = prices[key];
    return typeof price === 'object' ? price.tiers.map((tier) => tier.start) : [];
  });
  const tiers = [...new Set(starts)]
    .sort((a, b) => a - b)
    .map((start) => ({ above_prompt_tokens: start, ...pricesAbove(start, prices, factor) }));
  return { ...pricesAbove(0, prices, factor), ...(tiers.length > 0 && { tiers }) };
}

function pricesAbove(promptTokens: number, prices: ModelPrice, factor: number): BundledPrices {
  const result: BundledPrices = {};
  for (const [field, key] of PRICE_KEYS) {
    const price = prices[key];
    if (typeof price === 'number') result[field] = price * factor;
    else if (price)
      result[field] = (price.tiers.findLast((tier) => tier.start <= promptTokens)?.price ?? price.base) * factor;
  }
  return result;
}
