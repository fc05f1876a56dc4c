import type { Readings } from '../limiter.ts';

/** OpenAI has no headers for input or output alone, so those limits are enforced but not reported. */
export function limitHeaders(readings: Readings, _now: number, waitMs?: number): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const dimension of ['requests', 'tokens'] as const) {
    const reading = readings[dimension];
    if (!reading) continue;
    headers[`x-ratelimit-limit-${dimension}`] = String(reading.perMinute);
    headers[`x-ratelimit-remaining-${dimension}`] = String(reading.remaining);
    headers[`x-ratelimit-reset-${dimension}`] = goDuration(reading.fullInMs);
  }
  if (waitMs !== undefined) {
    headers['retry-after'] = String(Math.ceil(waitMs / 1000));
    headers['retry-after-ms'] = String(Math.ceil(waitMs));
  }
  return headers;
}

/** As Go prints one: `0s`, `12ms`, `1.5s`, `6m0s`, `1h0m0s`. */
export function goDuration(exactMs: number): string {
  const ms = Math.ceil(exactMs);
  if (ms > 0 && ms < 1000) return `${ms}ms`;
  const hours = ms >= 3_600_000 ? `${Math.floor(ms / 3_600_000)}h` : '';
  const minutes = ms >= 60_000 ? `${Math.floor(ms / 60_000) % 60}m` : '';
  return `${hours}${minutes}${(ms % 60_000) / 1000}s`;
}
