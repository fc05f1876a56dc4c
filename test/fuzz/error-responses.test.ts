import fc from 'fast-check';
import { expect, test } from 'vitest';
import { classify } from '../../src/providers/errors/classify.ts';
import { readEnvelope } from '../../src/providers/errors/envelope.ts';
import { parseJson } from '../../src/providers/json.ts';
import { readLimits } from '../../src/providers/rate-limit-headers.ts';
import { durationMs, instantMs } from '../../src/providers/times.ts';
import { fuzz, mutated, retyped, textOf, unsoundNumbersIn } from './support.ts';

const NOW = Date.UTC(2027, 0, 1);
const isDate = (ms) => !Number.isNaN(new Date(ms).getTime());

const PIECES = [
  '0',
  '1',
  '60',
  '0001',
  '2027',
  '999999999',
  '.',
  '-',
  '+',
  'e9',
  'ms',
  's',
  'm',
  'h',
  'd',
  ' ',
  ':',
  'Z',
];
const TIMES = ['6m0s', '1798761660', '1798761660000', '2027-01-01T00:01:00Z', 'Fri, 01 Jan 2027 00:01:00 GMT'];
const value = fc.oneof(textOf(PIECES, 4), mutated(TIMES, textOf(PIECES, 2)), fc.constantFrom('rejected', '100'));

const NAMES = [
  ...['limit', 'remaining', 'reset'].flatMap((part) => [
    ...['requests', 'tokens', 'input-tokens'].map((what) => `anthropic-ratelimit-${what}-${part}`),
    ...['', '-requests', '-tokens'].map((what) => `x-ratelimit-${part}${what}`),
  ]),
  ...['status', 'reset', '5h-status', '5h-reset'].map((part) => `anthropic-ratelimit-unified-${part}`),
  'retry-after',
  'retry-after-ms',
  'date',
];
const headers = fc.record(Object.fromEntries(NAMES.map((name) => [name, value])), { requiredKeys: [] });

const BODIES = [
  { type: 'error', error: { type: 'billing_error', message: 'You will regain access on 2027-02-01 at 00:00 UTC.' } },
  { error: { code: 'rate_limit_exceeded', message: 'Please try again in 1m2.5s.' } },
  { error: { code: 'usage_limit_reached', resets_at: 1798761660 } },
  {
    error: {
      code: 402,
      metadata: { raw: '{"error":{"message":"x"}}', headers: { 'X-RateLimit-Reset': 1798761660000 } },
    },
  },
  { error: { status: 'RESOURCE_EXHAUSTED', details: [{ retryDelay: '7s', violations: [{ quotaId: 'PerMinute' }] }] } },
  { detail: [{ msg: 'Field required' }] },
].map((body) => JSON.stringify(body));

const failureOf = (status, given, text) =>
  classify({ status, headers: given, envelope: readEnvelope(parseJson(text) ?? text) }, NOW, (words) => words);

fuzz(
  'a time is parsed as a finite wait, or is ignored',
  [value],
  (text) => {
    expect(unsoundNumbersIn([durationMs(text), instantMs(text)])).toEqual([]);
    expect(isDate(instantMs(text) ?? NOW) && isDate(NOW + (durationMs(text) ?? 0))).toBe(true);
  },
  400,
);

fuzz('a time is read back as it was written', [fc.nat(1e8)], (seconds) => {
  const at = new Date(NOW + 1000 * seconds);
  const written = [at.toISOString(), at.toUTCString(), `${at.getTime()}`, `${at.getTime() / 1000}`];
  expect(written.map(instantMs)).toEqual(written.map(() => at.getTime()));
  const inGo = `${Math.floor(seconds / 3600)}h${Math.floor(seconds / 60) % 60}m${seconds % 60}s`;
  expect([inGo, `${seconds}`, `${seconds}000ms`].map(durationMs)).toEqual(Array(3).fill(1000 * seconds));
});

fuzz('any headers give limits that a bucket can use', [headers], (given) => {
  const readings = readLimits(given, NOW);
  expect(unsoundNumbersIn(readings)).toEqual([]);
  expect(Object.values(readings).filter(({ perMinute }) => perMinute === 0)).toEqual([]);
});

const status = fc.constantFrom(200, 400, 402, 429, 500);
const body = fc.oneof(retyped(BODIES), mutated(BODIES, textOf(PIECES, 2)), fc.json());

fuzz(
  'any error is classified, with a finite wait',
  [status, headers, body],
  (code, given, text) => {
    const failure = failureOf(code, given, text);
    expect(failure.message).toContain(`HTTP ${code}`);
    expect(unsoundNumbersIn(failure)).toEqual([]);
    expect(isDate(failure.resetAt ?? NOW) && isDate(NOW + (failure.retryAfterMs ?? 0))).toBe(true);
    expect(failure.resetAt ?? Infinity).toBeGreaterThan(NOW);
  },
  200,
);

// A pattern that starts over at each repeat would take hours.
test.each(['Request too large for ', 'input token count '])('an error that repeats "%s" is classified', (words) => {
  expect(failureOf(200, {}, words.repeat(1_000_000)).class).toBe('transient');
});
