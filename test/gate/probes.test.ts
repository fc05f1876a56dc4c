import { describe, expect, test } from 'vitest';
import { probesDuringOutage, probesUntilReset } from '../../src/gate/probe-schedule.ts';
import { simulate } from '../support/daemon.ts';
import { until } from '../support/until.ts';
import { answering, errorResponse, startGate } from './open-gate.ts';
import { START, startScriptedGate } from './scripted-gate.ts';

const PROVIDER = { probe_seconds: 60 };
const ROOMY = { provider: { requests_per_minute: 1e6, burst_seconds: 60 } };
const FORTNIGHT_SECONDS = 14 * 86_400;
const inFortnight = () => new Date(Date.now() + FORTNIGHT_SECONDS * 1000).toISOString();

describe('a parked provider is probed', () => {
  test.each([
    ['at a reset that is near', () => probesUntilReset(PROVIDER, 30_000), [30]],
    ['less and less often before a far one', (ms) => probesUntilReset(PROVIDER, ms), [60, 120, 180, 270, 400]],
    ['every probe_seconds if it states none', () => probesUntilReset(PROVIDER), [60, 120, 180, 240]],
    ['soon if it is down', () => probesDuringOutage(PROVIDER), [1, 2, 3, 4.5]],
  ])('%s', async (_, scheduleOf, seconds) => {
    const gate = await startScriptedGate(ROOMY);
    for (const expected of seconds) {
      const park = { on: 'quota', detail: 'Spent', credential: 'key', ...scheduleOf(START + 400_000 - gate.now) };
      await gate.settle(await gate.admit('a'), { park });
      await gate.advance((await gate.admit('a')).ms);
      expect(gate.now - START).toBe(expected * 1000);
    }
  });
});

describe('a learnt limit', () => {
  const ABSURD = { input_tokens: { perMinute: 1, remaining: 0, tolerance: 0 } };

  /** Waits as the gate says, and returns that wait with the call that is then admitted. */
  async function nextCall(gate) {
    const { ms } = await gate.admit('a', { input: 5000 });
    await gate.advance(ms);
    return { ms, ...(await gate.admit('a', { input: 5000 })) };
  }

  async function startMisled() {
    const gate = await startScriptedGate(ROOMY);
    const call = await gate.admit('a', { input: 5000 });
    await gate.observe(call, ABSURD);
    await gate.settle(call, { served: true });
    return gate;
  }

  test('is probed twice as soon after each probe that is served, and later again after a throttle', async () => {
    const gate = await startMisled();
    const waits = [];
    for (const served of [true, true, true, false, true]) {
      const probe = await nextCall(gate);
      waits.push(probe.ms);
      await gate.observe(probe, ABSURD);
      await gate.settle(probe, served ? { served } : { throttle: { class: 'rate' } });
    }
    expect(waits).toEqual([60_000, 30_000, 15_000, 7500, 30_000]);
  });

  test('is forgotten when the provider stops stating it', async () => {
    const gate = await startMisled();
    await gate.advance(60_001);
    await gate.settle(await gate.admit('a', { input: 5000 }), { served: true });
    expect((await gate.pool('m')).buckets).toEqual({});
  });
});

test.each([
  ['anthropic', { 'anthropic-ratelimit-requests-limit': '1', 'anthropic-ratelimit-requests-remaining': '0' }],
  [
    'anthropic',
    { 'anthropic-ratelimit-output-tokens-limit': '0.01', 'anthropic-ratelimit-output-tokens-remaining': '0' },
  ],
  [
    'openai-chat',
    { 'x-ratelimit-limit-tokens': '1', 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '336h' },
  ],
])('work goes on after a reply from %s with the headers %o', async (api, wrong) => {
  const main = await simulate({ script: answering, headers: ({ number }) => (number === 1 ? wrong : undefined) });
  const gate = await startGate({ main }, { provider: { api, probe_seconds: 0.1 } });
  for (const task of 'abcd') expect(await gate.complete(task)).toMatchObject({ kind: 'reply' });
});

test.each([
  ['a rate limit', () => errorResponse(429, 'rate_limit_exceeded', 'Wait', { 'retry-after': `${FORTNIGHT_SECONDS}` })],
  ['an overload', () => errorResponse(529, 'overloaded_error', 'Busy', { 'retry-after-ms': '1000000000' })],
  ['a lack of capacity', () => errorResponse(429, 'flex_unavailable', 'Full', { 'retry-after': inFortnight() })],
  ['a spent quota', () => errorResponse(429, 'insufficient_quota', `It resets at ${inFortnight()}`)],
  ['a rejected key', () => errorResponse(401, 'invalid_api_key', 'No', { 'retry-after': `${FORTNIGHT_SECONDS}` })],
])('work goes on after %s that asks for a wait of days', async (_, refusal) => {
  const main = await simulate({ script: answering, fault: ({ number }) => (number === 1 ? refusal() : undefined) });
  const job = await (await startGate({ main }, { provider: { probe_seconds: 0.1 } })).job('a');
  await until('a reply', async () => (await job.complete()).kind === 'reply');
  expect(main.calls).toHaveLength(2);
});

describe('a server that may be down', () => {
  // The `retry-after` is longer than a call waits for a retry, so the probe follows at once.
  const BAD_GATEWAY = { status: 502, body: 'Bad Gateway', headers: { 'retry-after': '30' } };
  const WAITS = { kind: 'wait', wait: { on: 'provider', detail: expect.stringContaining('502') } };

  test('is a wait while a harmless request fails too, even if the job that probes it always fails', async () => {
    let isDown = true;
    const fault = ({ task }) => (isDown || task === 'cursed' ? BAD_GATEWAY : undefined);
    const main = await simulate({ script: answering, fault });
    const { complete, store } = await startGate({ main });
    expect(await complete('a')).toMatchObject(WAITS);

    await store.calls.probeNow('main');
    expect(await complete('a')).toMatchObject(WAITS);

    isDown = false;
    await store.calls.probeNow('main');
    expect(await complete('cursed')).toMatchObject({ kind: 'failed', reason: 'provider_error' });
    expect(await complete('a')).toMatchObject({ kind: 'reply' });
  });

  test.each([
    ['a 502', BAD_GATEWAY, WAITS],
    ['a 403', errorResponse(403, 'forbidden'), { kind: 'wait', wait: { on: 'provider' } }],
  ])('is probed after %s, although a tight rate limit would snooze another call', async (_, response, outcome) => {
    const main = await simulate({ script: answering, fault: () => response });
    const provider = { requests_per_minute: 40, burst_seconds: 1 };
    const { complete, submit } = await startGate({ main, spare: main }, { provider });
    // With a job for another model in the queue, a call that would wait over a second gives up its slot.
    await submit('elsewhere', { provider: 'spare' });
    expect(await complete('a')).toMatchObject(outcome);
  });

  test('is a wait if it refuses connections', async () => {
    const main = await simulate({ script: answering });
    const { complete } = await startGate({ main });
    await main.close();
    const detail = expect.stringContaining('Nothing is listening');
    expect(await complete('a')).toMatchObject({ kind: 'wait', wait: { on: 'provider', detail } });
  });
});
