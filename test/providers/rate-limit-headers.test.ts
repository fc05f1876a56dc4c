import { expect, test } from 'vitest';
import { readLimits, readRetryAfterMs } from '../../src/providers/rate-limit-headers.ts';

const NOW = Date.parse('2026-12-01T12:00:00Z');

const anthropic = (name: string, limit: number, remaining: number, prefix = 'anthropic-ratelimit') => ({
  [`${prefix}-${name}-limit`]: `${limit}`,
  [`${prefix}-${name}-remaining`]: `${remaining}`,
  [`${prefix}-${name}-reset`]: '2026-12-01T12:00:30Z',
});
const openai = (name: string, limit: number, remaining: number, reset = '1s') => ({
  [`x-ratelimit-limit-${name}`]: `${limit}`,
  [`x-ratelimit-remaining-${name}`]: `${remaining}`,
  [`x-ratelimit-reset-${name}`]: reset,
});

test("reads Anthropic's three buckets, and not their summary or its other pools", () => {
  const headers = {
    ...anthropic('requests', 50, 49),
    ...anthropic('input-tokens', 9000, 8000),
    ...anthropic('output-tokens', 3000, 0),
    ...anthropic('tokens', 12_000, 8000),
    ...anthropic('input-tokens', 1, 1, 'anthropic-priority'),
  };
  expect(readLimits(headers, NOW)).toEqual({
    requests: { perMinute: 50, remaining: 49, tolerance: 0, fullInMs: 30_000 },
    input_tokens: { perMinute: 9000, remaining: 8000, tolerance: 500, fullInMs: 30_000 },
    output_tokens: { perMinute: 3000, remaining: 0, tolerance: 500, fullInMs: 30_000 },
  });
});

test("uses Anthropic's summary where it is the only token limit given", () => {
  expect(readLimits(anthropic('tokens', 9000, 8000), NOW).tokens?.perMinute).toBe(9000);
});

test("measures a reset on the provider's clock when ours is far off", () => {
  const headers = { ...anthropic('requests', 50, 49), date: new Date(NOW).toUTCString() };
  expect(readLimits(headers, NOW + 3_600_000).requests?.fullInMs).toBe(30_000);
  expect(readLimits(headers, NOW + 400).requests?.fullInMs).toBe(29_600);
});

test.each([
  ['12ms', 12],
  ['1.5s', 1500],
  ['6m0s', 360_000],
  ['1h2m3s', 3_723_000],
  ['7', 7000],
  ['-1', undefined],
  ['soon', undefined],
])("reads OpenAI's reset %s", (reset, fullInMs) => {
  expect(readLimits(openai('requests', 60, 59, reset), NOW)).toEqual({
    requests: { perMinute: 60, remaining: 59, tolerance: 0, fullInMs },
  });
});

test("takes the tighter of an organisation's and a project's tokens", () => {
  const headers = { ...openai('tokens', 9000, 8000), ...openai('project-tokens', 2000, 1000) };
  expect(readLimits(headers, NOW).tokens).toMatchObject({ perMinute: 2000, remaining: 1000 });
});

test('treats a negative or zero limit as unknown', () => {
  expect(readLimits({ ...openai('tokens', -1, -1), ...openai('requests', 0, 0) }, NOW)).toEqual({});
});

test("reads OpenRouter's limit for a minute, but not its limit for a day", () => {
  const headers = (ms: number) => ({
    'x-ratelimit-limit': '20',
    'x-ratelimit-remaining': '0',
    'x-ratelimit-reset': `${NOW + ms}`,
  });
  expect(readLimits(headers(9000), NOW).requests).toEqual({
    perMinute: 20,
    remaining: 0,
    tolerance: 0,
    fullInMs: 9000,
  });
  expect(readLimits(headers(9_000_000), NOW)).toEqual({});
});

test.each([
  [{ 'retry-after': '2' }, 2000],
  [{ 'retry-after': '0.25' }, 250],
  [{ 'retry-after': 'Tue, 01 Dec 2026 12:00:09 GMT' }, 9000],
  [{ 'retry-after': 'Tue, 01 Dec 2026 11:00:00 GMT' }, 0],
  [{ 'retry-after': '2', 'retry-after-ms': '1500.5' }, 1500.5],
  [{ 'retry-after': '-1' }, undefined],
  [{}, undefined],
])('%o asks for a wait of %s ms', (headers, expected) => {
  expect(readRetryAfterMs(headers, NOW)).toBe(expected);
});
