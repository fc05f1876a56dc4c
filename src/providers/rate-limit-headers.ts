import { decimal, durationMs, instantMs, plausibleMs } from './times.ts';
import type { LimitReading, LimitReadings, QuotaReadings } from './types.ts';

/** By lower-case name. */
export type ResponseHeaders = Readonly<Record<string, string | undefined>>;

/** Anthropic rounds the tokens that remain to the nearest thousand. */
const ROUNDING_TOLERANCE = 500;
/** A minute, and some slack for clocks that differ. */
const MINUTE_WINDOW_MS = 65_000;
const QUOTA_WINDOWS = ['5h', '7d'];

/**
 * The rate limits that a response describes. Anthropic's priority and fast pools are not used, so they are not read.
 */
export function readLimits(headers: ResponseHeaders, now: number): LimitReadings {
  const requests = anthropic(headers, 'requests', now) ?? openai(headers, 'requests') ?? openRouter(headers, now);
  const input = anthropic(headers, 'input-tokens', now);
  const output = anthropic(headers, 'output-tokens', now);
  // Beside those two, Anthropic's `tokens` only repeats the tighter one or their sum.
  const combined = input || output ? undefined : anthropic(headers, 'tokens', now);
  const tokens = combined ?? tighter(openai(headers, 'tokens'), openai(headers, 'project-tokens'));
  return {
    ...(requests && { requests }),
    ...(input && { input_tokens: input }),
    ...(output && { output_tokens: output }),
    ...(tokens && { tokens }),
  };
}

/** The minimum wait that the headers ask for. */
export function readRetryAfterMs(headers: ResponseHeaders, now: number): number | undefined {
  const value = headers['retry-after'];
  return plausibleMs(decimal(headers['retry-after-ms'])) ?? durationMs(value) ?? until(value, headers, now);
}

/** When OpenRouter's own limit resets. Other servers use the same header for seconds from now, which is ignored. */
export function readWindowReset(headers: ResponseHeaders): number | undefined {
  const reset = plausibleMs(decimal(headers['x-ratelimit-reset']));
  return reset !== undefined && reset > 1e12 ? reset : undefined;
}

/** When a Claude subscription's usage resets: the latest reset of all its spent windows. */
export function readUnifiedReset(headers: ResponseHeaders): number | undefined {
  const field = (name: string): string | undefined => headers[`anthropic-ratelimit-unified-${name}`];
  const isSpent = (window: string): boolean =>
    field(`${window}-status`) === 'rejected' || (decimal(field(`${window}-utilization`)) ?? 0) >= 1;
  const resets = QUOTA_WINDOWS.filter(isSpent).flatMap((window) => instantMs(field(`${window}-reset`)) ?? []);
  if (resets.length > 0) return Math.max(...resets);
  const claimed = field('representative-claim')?.startsWith('seven_day') ? '7d' : '5h';
  return instantMs(field('reset')) ?? instantMs(field(`${claimed}-reset`));
}

/** How much of a Claude subscription's quota is used, or undefined if the response does not say. */
export function readQuota(headers: ResponseHeaders, now: number): QuotaReadings | undefined {
  const readings = QUOTA_WINDOWS.flatMap((window) => {
    const prefix = `anthropic-ratelimit-unified-${window}`;
    const used = decimal(headers[`${prefix}-utilization`]);
    return used === undefined
      ? []
      : [[window, { used, resets_in: until(headers[`${prefix}-reset`], headers, now) }] as const];
  });
  return readings.length > 0 ? Object.fromEntries(readings) : undefined;
}

function anthropic(headers: ResponseHeaders, name: string, now: number): LimitReading | undefined {
  const prefix = `anthropic-ratelimit-${name}`;
  const tolerance = name === 'requests' ? 0 : ROUNDING_TOLERANCE;
  const fullInMs = until(headers[`${prefix}-reset`], headers, now);
  return reading(headers[`${prefix}-limit`], headers[`${prefix}-remaining`], tolerance, fullInMs);
}

function openai(headers: ResponseHeaders, name: string): LimitReading | undefined {
  const fullInMs = durationMs(headers[`x-ratelimit-reset-${name}`]);
  return reading(headers[`x-ratelimit-limit-${name}`], headers[`x-ratelimit-remaining-${name}`], 0, fullInMs);
}

/** The same headers describe its daily limit, which must not be learnt as a rate. */
function openRouter(headers: ResponseHeaders, now: number): LimitReading | undefined {
  const reset = readWindowReset(headers);
  if (reset === undefined || reset - now > MINUTE_WINDOW_MS) return undefined;
  return reading(headers['x-ratelimit-limit'], headers['x-ratelimit-remaining'], 0, Math.max(0, reset - now));
}

function reading(
  limit: string | undefined,
  left: string | undefined,
  tolerance: number,
  fullInMs: number | undefined,
): LimitReading | undefined {
  const perMinute = decimal(limit);
  const remaining = decimal(left);
  if (!perMinute || remaining === undefined) return undefined;
  return { perMinute, remaining, tolerance, ...(fullInMs !== undefined && { fullInMs }) };
}

const tighter = (a: LimitReading | undefined, b: LimitReading | undefined): LimitReading | undefined =>
  a && b ? (b.remaining < a.remaining ? b : a) : (a ?? b);

/** The time left until a moment on the provider's clock. `Date` has whole seconds, so it corrects only a gross skew. */
function until(moment: string | undefined, headers: ResponseHeaders, now: number): number | undefined {
  const then = instantMs(moment);
  if (then === undefined) return undefined;
  const theirNow = instantMs(headers.date) ?? now;
  return Math.max(0, then - (Math.abs(theirNow - now) > 5000 ? theirNow : now));
}
