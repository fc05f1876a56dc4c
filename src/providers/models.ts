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

/** A Bedrock id, such as `eu.anthropic.claude-opus-5-v1:0`: its region, and the maker's name for the model. */
const BEDROCK_ID = /^(?:([a-z-]+)\.)?(?:anthropic|openai)\.(.+?)(?:-v\d(?::\d)?)?$/;
const REGIONAL_OPENAI_URL = /^https:\/\/[a-z]+\.api\.openai\.com/;
const REGIONAL_PRICE_FACTOR = 1.1;

/** The window of these models includes 128,000 tokens that only output may use. */
const INPUT_CAP = { model: /gpt-6/, tokens: 922_000 };
/** The data has these models' peak hours, but not that they apply only from Monday to Friday. */
const PEAKS_ON_WEEKDAYS = /^deepseek-(flash|v4)/;
/** Of the providers that the data knows, these bill the flex tier at half price. Groq, for one, does not. */
const HALF_PRICE_FLEX = ['openai', 'azure', 'google', 'aws', 'openrouter'];

/** What the bundled data knows of a model at a host. What it does not know is absent, never zero. */
export function bundledModel(model: string, baseUrl: string, now = Date.now()): BundledModel {
  const { info, factor } = findModel(model.toLowerCase().replace(/^models\//, ''), baseUrl);
  if (!info) return {};
  const { standing, peak, isPeak } = pricesInForce(info, now);
  const window = info.context_window;
  return {
    ...tiersOf(peak, factor),
    ...(window && { context_tokens: INPUT_CAP.model.test(info.id) ? Math.min(window, INPUT_CAP.tokens) : window }),
    ...(peak !== standing && { off_peak: { ...tiersOf(standing, factor), applies: (at) => !isPeak(at) } }),
  };
}

/** What a flex call costs beside a standard one. An unknown host is taken for a gateway to OpenAI. */
export const flexPriceFactor = (baseUrl: string): number =>
  HALF_PRICE_FLEX.includes(findProvider({ providerApiUrl: baseUrl })?.id ?? 'openai') ? 0.5 : 1;

/** False for a known provider, and for a model that only its maker runs. */
export const mayBeSelfHosted = (model: string, baseUrl: string): boolean =>
  !findProvider({ providerApiUrl: baseUrl }) && !makerOf(makersName(model.toLowerCase()));

const makerOf = (name: string): string | undefined => MAKERS.find(([pattern]) => pattern.test(name))?.[1];

/** Bedrock and OpenRouter put the maker in front, and OpenRouter writes Claude's versions with a dot. */
function makersName(name: string): string {
  const bare = BEDROCK_ID.exec(name)?.[2] ?? name.replace(/^(anthropic|openai)\//, '');
  return bare.startsWith('claude-') ? bare.replaceAll('.', '-') : bare;
}

/** The host's own price for a model, or else its maker's, times `factor` where a regional endpoint adds to that. */
function findModel(name: string, baseUrl: string): { info: ModelInfo | undefined; factor: number } {
  const host = findProvider({ providerApiUrl: baseUrl });
  const providerIds = host ? [host.id, ...(host.fallback_model_providers ?? [])] : [];
  const listed = modelNamed(name, providerIds.flatMap(modelsOf));
  if (listed) return { info: listed, factor: 1 };

  const bare = makersName(name);
  const maker = makerOf(bare);
  const bedrock = BEDROCK_ID.exec(name);
  const isRegional = bedrock ? bedrock[1] !== 'global' : REGIONAL_OPENAI_URL.test(baseUrl);
  return {
    info: maker ? modelNamed(bare, [...modelsOf(maker), ...RECENT_MODELS]) : undefined,
    factor: isRegional ? REGIONAL_PRICE_FACTOR : 1,
  };
}

const modelsOf = (providerId: string): ModelInfo[] => findProvider({ providerId })?.models ?? [];

function modelNamed(name: string, models: ModelInfo[]): ModelInfo | undefined {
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

interface PricesInForce {
  standing: ModelPrice;
  /** The dearest of the day. It is `standing` itself where the hour makes no difference. */
  peak: ModelPrice;
  isPeak: (at: number) => boolean;
}

function pricesInForce({ id, prices }: ModelInfo, now: number): PricesInForce {
  if (!Array.isArray(prices)) return { standing: prices, peak: prices, isPeak: () => true };
  const standing =
    prices.findLast(
      ({ constraint }) => !constraint || (constraint.type === 'start_date' && Date.parse(constraint.start_date) <= now),
    )?.prices ?? {};
  const hours = prices.flatMap(({ constraint, prices }) =>
    constraint?.type === 'time_of_date' ? [{ ...constraint, prices }] : [],
  );
  const dearness = (price: ModelPrice): number => pricesAbove(0, price, 1).output_usd_per_million ?? 0;
  return {
    standing,
    peak: hours.reduce((a, { prices: b }) => (dearness(b) > dearness(a) ? b : a), standing),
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
