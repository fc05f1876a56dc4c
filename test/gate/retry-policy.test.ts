import { describe, expect, test } from 'vitest';
import { simulate } from '../support/daemon.ts';
import { answering, errorResponse, startGate } from './open-gate.ts';

const REPLY = { kind: 'reply' };
const waits = (on) => ({ kind: 'wait', wait: { on } });
const fails = (reason) => ({ kind: 'failed', reason });
const rejected = (reason) => ({ kind: 'rejected', reason });
const TOO_LARGE = errorResponse(429, 'rate_limit_exceeded', 'Request too large for test-model: Limit 10, Requested 20');
const FALLBACK = { fallback: [{ provider: 'spare', model: 'test-model' }] };

const failing = (fault) => simulate({ script: answering, fault });

test.each([
  ['quota', errorResponse(429, 'insufficient_quota'), waits('quota'), 1],
  ['auth', errorResponse(401, 'invalid_api_key'), waits('provider'), 1],
  ['rate', errorResponse(429, 'rate_limit_exceeded'), REPLY, 2],
  ['ramp', errorResponse(429, 'slow_down'), REPLY, 2],
  ['overloaded', 'overloaded', REPLY, 2],
  ['overloaded, in the stream', 'stream_error', REPLY, 2],
  ['transient', 'server_error', REPLY, 2],
  ['transient, a cut stream', 'cut', REPLY, 2],
  ['never_fits', TOO_LARGE, REPLY, 2],
  ['context', errorResponse(400, 'context_length_exceeded'), rejected('context_overflow'), 1],
  ['too_large', errorResponse(413, 'request_too_large'), rejected('context_overflow'), 1],
  ['bad_history', errorResponse(400, 'invalid_encrypted_content'), rejected('invalid_request'), 1],
  ['model', errorResponse(404, 'model_not_found'), fails('invalid_request'), 1],
  ['invalid', errorResponse(400, 'invalid_request_error'), fails('invalid_request'), 1],
  ['refused', errorResponse(400, 'content_policy_violation'), fails('refused'), 1],
])('after one failure of class %s', async (_, fault, outcome, calls) => {
  const main = await failing(({ number }) => (number === 1 ? fault : undefined));
  const gate = await startGate({ main });

  expect(await gate.complete('a')).toMatchObject(outcome);
  expect(main.calls).toHaveLength(calls);
  const pool = await gate.pool();
  expect([pool.in_flight, pool.parked?.on]).toEqual([0, outcome.wait?.on]);
});

test("one job's server errors fail its attempt after five tries, and hold up no other", async () => {
  const main = await failing(({ task }) => (task === 'cursed' ? 'server_error' : undefined));
  const gate = await startGate({ main });

  expect(await gate.complete('cursed')).toMatchObject(fails('provider_error'));
  expect(await gate.complete('other')).toMatchObject(REPLY);
  expect(main.ledger()).toMatchObject({ faulted: 5, served: 1 });
});

test('a request above a whole limit halves its output cap repeatedly, and then is rejected', async () => {
  const main = await failing(() => TOO_LARGE);
  const gate = await startGate({ main });

  expect(await gate.complete('a')).toMatchObject(rejected('invalid_request'));
  expect(main.calls.map((call) => call.maxOutputTokens)).toEqual([32_768, 16_384, 8192, 4096, 2048, 1024]);
});

test('calls to a model that does not exist fail fast after three errors', async () => {
  const main = await simulate({ script: answering, models: ['another'] });
  const gate = await startGate({ main });

  for (const task of 'abcdef') expect(await gate.complete(task)).toMatchObject(fails('invalid_request'));
  expect(main.calls).toHaveLength(3);
});

test('a long retry-after snoozes the job until a probe, and sets wake_at', async () => {
  const main = await failing(() => errorResponse(429, 'rate_limit_exceeded', 'Wait', { 'retry-after': '600' }));
  const gate = await startGate({ main });
  const job = await gate.job('a');

  await gate.store.attempts.finish(job.attempt, await job.complete());

  const { wake_at, ...record } = await job.read();
  expect(record).toMatchObject({ state: 'queued', waiting_on: 'rate_limit', failed_attempts: 0 });
  expect((Date.parse(wake_at) - main.calls[0].startedAt) / 60_000).toBeCloseTo(1.2, 0);
  expect(main.calls).toHaveLength(1);
});

describe('parking', () => {
  test('the job wakes for a probe, long before a stated reset that is days away', async () => {
    const day = new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 10);
    const words = `You have reached your specified API usage limits. You will regain access on ${day} at 00:00 UTC.`;
    const gate = await startGate({ main: await failing(() => errorResponse(400, 'invalid_request_error', words)) });
    const job = await gate.job('a');

    await gate.store.attempts.finish(job.attempt, await job.complete());

    const { waiting_on, waiting_detail, wake_at } = await job.read();
    expect([waiting_on, waiting_detail]).toEqual(['quota', expect.stringContaining(words)]);
    const { since } = (await gate.pool()).parked;
    expect(Date.parse(wake_at) - since).toBe(60_000);
  });

  test('a rejected key stays parked across a restart, and a new key is tried at once', async () => {
    const main = await simulate({ script: answering });
    const provider = { probe_seconds: 3600 };
    const { store, complete } = await startGate({ main }, { provider, key: 'sk-wrong' });
    expect(await complete('a')).toMatchObject({
      wait: { on: 'provider', detail: expect.stringContaining('TEST_KEY') },
    });

    const restarted = await startGate({ main }, { provider, key: 'sk-wrong', store });
    expect(await restarted.complete('b')).toMatchObject(waits('provider'));
    expect(main.calls).toHaveLength(1);

    const withNewKey = await startGate({ main }, { provider, store });
    expect(await withNewKey.complete('c')).toMatchObject(REPLY);
    expect(await withNewKey.pool()).not.toHaveProperty('parked');
  });
});

describe('fallback', () => {
  test.each([
    ['is parked', 'quota', 1],
    ['stays overloaded', 'overloaded', 3],
    [
      'is overloaded and asks for a long wait',
      errorResponse(529, 'overloaded_error', 'Busy', { 'retry-after': '600' }),
      1,
    ],
  ])('takes the call when the provider %s', async (_, fault, tries) => {
    const [main, spare] = [await failing(() => fault), await failing()];
    const gate = await startGate({ main, spare });

    expect(await gate.complete('a', FALLBACK)).toMatchObject({ kind: 'reply', route: { provider: 'spare' } });
    expect(main.calls).toHaveLength(tries);
  });

  test('is not used for an ordinary throttle', async () => {
    const main = await failing(({ number }) => (number < 4 ? errorResponse(429, 'rate_limit_exceeded') : undefined));
    const gate = await startGate({ main, spare: await failing() });
    expect(await gate.complete('a', FALLBACK)).toMatchObject({ route: { provider: 'main' } });
  });

  test.each([
    ['parked too', 'quota'],
    ['throttled for long', errorResponse(429, 'rate_limit_exceeded', 'Wait', { 'retry-after': '3600' })],
  ])('that is %s leaves the job waiting for whichever comes back first', async (_, fault) => {
    const simulators = { main: await failing(() => 'quota'), spare: await failing(() => fault) };
    const gate = await startGate(simulators, { provider: { probe_seconds: 3600 } });
    const job = await gate.job('a', FALLBACK);
    await gate.store.attempts.finish(job.attempt, await job.complete());
    expect((await job.read()).waiting_on).not.toBe('slot');

    await gate.store.calls.probeNow('main', 'a new key');
    await gate.store.maintenance.releaseWaitQueues(100);
    expect((await job.read()).waiting_on).toBe('slot');
  });
});
