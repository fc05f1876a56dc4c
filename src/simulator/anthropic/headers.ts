import type { Reading, Readings } from '../limiter.ts';
import { DIMENSIONS } from '../types.ts';

export function limitHeaders(readings: Readings, now: number, waitMs?: number): Record<string, string> {
  const shown = { ...readings, tokens: readings.tokens ?? sum(readings.input_tokens, readings.output_tokens) };
  const headers: Record<string, string> = {};
  for (const dimension of DIMENSIONS) {
    const reading = shown[dimension];
    if (!reading) continue;
    const name = `anthropic-ratelimit-${dimension.replace('_', '-')}`;
    const step = dimension === 'requests' ? 1 : 1000;
    headers[`${name}-limit`] = String(reading.perMinute);
    headers[`${name}-remaining`] = String(Math.round(reading.remaining / step) * step);
    headers[`${name}-reset`] = wholeSecond(now + reading.fullInMs);
  }
  if (waitMs !== undefined) headers['retry-after'] = String(Math.ceil(waitMs / 1000));
  return headers;
}

/** With no limit of that name, `tokens` shows input and output together. A client must not take it for a bucket. */
function sum(input: Reading | undefined, output: Reading | undefined): Reading | undefined {
  if (!input || !output) return input ?? output;
  return {
    perMinute: input.perMinute + output.perMinute,
    remaining: input.remaining + output.remaining,
    fullInMs: Math.max(input.fullInMs, output.fullInMs),
  };
}

const wholeSecond = (ms: number): string => new Date(Math.ceil(ms / 1000) * 1000).toISOString().replace('.000', '');
