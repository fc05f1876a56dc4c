import { describe, expect, test } from 'vitest';
import { goDuration } from '../../src/simulator/openai/headers.ts';
import { until } from '../support/until.ts';
import { APIS, ask, post, simulate, user } from './support.ts';

const tokens = (count: number) => 'x'.repeat(count);
const CACHED = { cache_control: { type: 'ephemeral' } };

test.each([
  ['fixed_window', [200, 200, 429], '10'],
  ['sliding_log', [200, 429, 429], '4'],
] as const)('a %s frees its quota when its period is over', async (shape, statuses, retryAfter) => {
  const simulator = await simulate({ limits: { requests: 12, burstSeconds: 10, shape } });
  const status = async () => (await ask(simulator, 'anthropic', `Go ${simulator.calls.length}`)).status;
  await status();
  simulator.advance(4000);
  expect([await status(), await status()]).toEqual([200, 429]);
  simulator.advance(5999);
  expect(await status()).toBe(429);
  simulator.advance(1);
  expect([await status(), await status(), await status()]).toEqual(statuses);
  expect((await ask(simulator, 'anthropic', 'Go')).headers['retry-after']).toBe(retryAfter);
  expect(simulator.ledger().floorSeconds).toBe(10);
});

describe.each(APIS)('on %s', (api) => {
  test('a bucket refills continuously, up to its burst', async () => {
    const simulator = await simulate({ limits: { requests: 60, burstSeconds: 2 } });
    const status = async () => (await ask(simulator, api, 'Go')).status;
    expect([await status(), await status(), await status()]).toEqual([200, 200, 429]);
    simulator.advance(999);
    expect(await status()).toBe(429);
    simulator.advance(1);
    expect([await status(), await status()]).toEqual([200, 429]);
    simulator.advance(60_000);
    expect([await status(), await status(), await status()]).toEqual([200, 200, 429]);
  });

  test('a throttled call is told to wait for the slowest limit, and gets in if it does', async () => {
    const simulator = await simulate({ limits: { requests: 60, input_tokens: 600, burstSeconds: 1 } });
    expect((await ask(simulator, api, tokens(50))).status).toBe(200);
    expect(await ask(simulator, api, tokens(50))).toMatchObject({ status: 429, headers: { 'retry-after': '5' } });
    simulator.advance(5000);
    expect((await ask(simulator, api, tokens(50))).status).toBe(200);
  });

  test('with headers off, no response reveals the limits', async () => {
    const simulator = await simulate({ limits: { requests: 1 }, limitHeaders: false });
    const replies = [await ask(simulator, api, 'Go'), await ask(simulator, api, 'Go')];
    expect(replies.map(({ status }) => status)).toEqual([200, 429]);
    expect(replies.flatMap(({ headers }) => Object.keys(headers)).join()).not.toMatch(/ratelimit|retry/);
    expect(replies[1]?.body.error.message).not.toMatch(/\d/);
  });

  test('calls in flight are capped, and a client that disconnects frees its place', async () => {
    const simulator = await simulate({
      limits: { maxInFlight: 1 },
      latencyMs: ({ number }) => (number === 1 ? 1e6 : 1),
    });
    const hangUp = new AbortController();
    await post(simulator, api, [user('Go')], { stream: true }, hangUp.signal);
    expect(simulator.inFlight()).toBe(1);
    expect((await ask(simulator, api, 'Go')).status).toBe(429);

    hangUp.abort();
    await until('the place to be free', () => simulator.inFlight() === 0);
    expect((await ask(simulator, api, 'Go')).status).toBe(200);
    expect(simulator.calls.map(({ outcome }) => outcome)).toEqual(['abandoned', 'throttled', 'served']);
    expect(simulator.ledger()).toMatchObject({ peakInFlight: 1, paidTwice: 0 });
  });

  test('output is billed at the cap at most', async () => {
    const simulator = await simulate({ outputTokens: ({ number }) => number * 70 });
    await ask(simulator, api, 'Go');
    await ask(simulator, api, 'Go');
    expect(simulator.calls.map((call) => call.tokens.output_tokens)).toEqual([70, 100]);
  });
});

describe('Anthropic', () => {
  test('counts cache writes but not cache reads', async () => {
    const simulator = await simulate({ limits: { input_tokens: 1000 } });
    expect((await ask(simulator, 'anthropic', tokens(900), CACHED)).status).toBe(200);
    expect((await ask(simulator, 'anthropic', tokens(900), CACHED)).status).toBe(200);
    expect((await ask(simulator, 'anthropic', tokens(101), CACHED)).status).toBe(429);
  });

  test('reserves no output, and debits it as it is produced', async () => {
    const simulator = await simulate({ limits: { output_tokens: 60 }, outputTokens: 59 });
    expect((await ask(simulator, 'anthropic', 'Go')).status).toBe(200);
    expect((await ask(simulator, 'anthropic', 'Go')).status).toBe(200);
    expect(await ask(simulator, 'anthropic', 'Go')).toMatchObject({
      status: 429,
      headers: { 'retry-after': '59' },
      body: { type: 'error', error: { type: 'rate_limit_error', message: expect.stringContaining('output tokens') } },
    });
  });

  test('rounds what remains, and gives the time at which each bucket is full', async () => {
    const simulator = await simulate({ limits: { requests: 30, input_tokens: 60_000, output_tokens: 6000 } });
    const { headers } = await ask(simulator, 'anthropic', tokens(2400), { stream: true });
    expect(headers).toMatchObject({
      'anthropic-ratelimit-requests-limit': '30',
      'anthropic-ratelimit-requests-remaining': '29',
      'anthropic-ratelimit-requests-reset': '2030-01-01T00:00:02Z',
      'anthropic-ratelimit-input-tokens-limit': '60000',
      'anthropic-ratelimit-input-tokens-remaining': '58000',
      'anthropic-ratelimit-input-tokens-reset': '2030-01-01T00:00:03Z',
      'anthropic-ratelimit-output-tokens-remaining': '6000',
      'anthropic-ratelimit-tokens-limit': '66000',
    });
  });
});

describe('OpenAI', () => {
  test('counts cached input, reserves the cap, and gives back what was not used', async () => {
    const simulator = await simulate({ limits: { tokens: 6000 }, outputTokens: 10 });
    const first = await ask(simulator, 'openai-chat', tokens(1000), { stream: true });
    const second = await ask(simulator, 'openai-chat', tokens(1000), { stream: true });
    expect(simulator.calls[1]?.tokens.cache_read_tokens).toBe(1000);
    expect(first.headers).toMatchObject({
      'x-ratelimit-limit-tokens': '6000',
      'x-ratelimit-remaining-tokens': '4900',
      'x-ratelimit-reset-tokens': '11s',
    });
    expect(second.headers['x-ratelimit-remaining-tokens']).toBe('3890');
  });

  test('can be made to keep the reserve', async () => {
    const simulator = await simulate({ limits: { tokens: 6000, refundReserve: false }, outputTokens: 10 });
    expect((await ask(simulator, 'openai-chat', tokens(1000))).headers['x-ratelimit-remaining-tokens']).toBe('4900');
  });

  test('charges a request for a throttled call', async () => {
    const simulator = await simulate({ limits: { requests: 10, tokens: 600 }, outputTokens: 10 });
    await ask(simulator, 'openai-responses', tokens(300));
    expect(await ask(simulator, 'openai-responses', tokens(205))).toMatchObject({
      status: 429,
      headers: { 'x-ratelimit-remaining-requests': '8', 'retry-after': '2', 'retry-after-ms': '1500' },
      body: { error: { type: 'tokens', code: 'rate_limit_exceeded' } },
    });
  });

  test('says so when a call can never fit', async () => {
    const { status, headers, body } = await ask(
      await simulate({ limits: { tokens: 600 } }),
      'openai-chat',
      tokens(501),
    );
    expect(status).toBe(429);
    expect(body.error.message).toMatch(/^Request too large .* Limit 600, Requested 601/);
    expect(headers).not.toHaveProperty('retry-after');
  });

  test('writes durations as Go does', () => {
    const printed = [0, 11.2, 999.5, 1500, 360_000, 3_661_000].map(goDuration);
    expect(printed).toEqual(['0s', '12ms', '1s', '1.5s', '6m0s', '1h1m1s']);
  });
});
