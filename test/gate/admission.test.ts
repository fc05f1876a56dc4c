import { describe, expect, test } from 'vitest';
import { NOTHING, START, startScriptedGate } from './scripted-gate.ts';

/** A thousand tokens, and a thousand more each second. */
const BUCKET = { provider: { input_tokens_per_minute: 60_000, burst_seconds: 1 } };
const ROOMY = { provider: { requests_per_minute: 1e6, burst_seconds: 60 } };
const QUOTA = { park: { on: 'quota', detail: 'Spent', probe_in: 60_000, credential: 'old' } };

describe('order across workers', () => {
  test('a later call passes a more urgent one only if there is room for both', async () => {
    const gate = await startScriptedGate(BUCKET);
    await gate.admit('first', { input: 900 });
    expect(await gate.admit('new', { worker: 'w1', input: 500, rank: 1 })).toMatchObject({ kind: 'wait' });
    expect(await gate.admit('urgent', { worker: 'w2', input: 500, rank: -1 })).toMatchObject({ first: true });

    await gate.advance(500);
    expect(await gate.admit('new', { worker: 'w1', input: 500, rank: 1 })).toMatchObject({ first: false });
    expect(await gate.admit('urgent', { worker: 'w2', input: 500, rank: -1 })).toMatchObject({ kind: 'go' });
  });

  test.each([800, 5000])('a stream of small calls does not starve one of %i tokens', async (input) => {
    const gate = await startScriptedGate(BUCKET);
    await gate.admit('first', { input: 900 });
    while ((await gate.admit('large', { worker: 'w1', input })).kind === 'wait') {
      await gate.advance(100);
      await gate.admit(`small-${gate.now}`, { worker: 'w2', input: 100 });
      expect(gate.now - START).toBeLessThanOrEqual(1000);
    }
    expect((await gate.levels()).input_tokens).toBeLessThanOrEqual(1000 - input);
  });

  test('a place is given up when its job is cancelled, or does not come back', async () => {
    const gate = await startScriptedGate(BUCKET);
    await gate.admit('first', { input: 500 });
    await gate.admit('cancelled', { input: 5000, rank: 0 });
    expect(await gate.admit('small', { input: 10 })).toMatchObject({ kind: 'wait' });
    await gate.client.hset('sluice:job:cancelled', 'state', 'cancelled');
    expect(await gate.admit('small', { input: 10 })).toMatchObject({ kind: 'go' });

    const { ms } = await gate.admit('gone', { input: 5000, rank: 0 });
    await gate.advance(ms + 2001);
    expect(await gate.admit('small', { input: 10 })).toMatchObject({ kind: 'go' });
  });

  test("a model's own limit holds up no other model, and the provider's holds up all", async () => {
    const gate = await startScriptedGate({
      provider: { ...ROOMY.provider, max_in_flight: 2, models: { slow: { max_in_flight: 1 } } },
    });
    const admissions = [];
    for (const [i, model] of ['slow', 'slow', 'fast', 'fast'].entries())
      admissions.push((await gate.admit(`job-${i}`, { model })).kind);
    expect(admissions).toEqual(['go', 'wait', 'go', 'wait']);
  });

  test('the most urgent call that is blocked by budget holds is admitted next', async () => {
    const gate = await startScriptedGate({ ...ROOMY, daily_budget_tokens: 1500 });
    const admit = (job, rank) => gate.admit(job, { rank, must_finish: true });
    const first = await admit('first', 1);
    expect(await admit('urgent', -1)).toMatchObject({ kind: 'held' });
    await gate.settle(first);
    expect(await admit('ordinary', 1)).toMatchObject({ kind: 'held' });
    expect(await admit('urgent', -1)).toMatchObject({ kind: 'go' });
  });
});

describe('reservations', () => {
  test('an admission or a settlement that is sent twice counts once', async () => {
    const gate = await startScriptedGate(BUCKET);
    await gate.admit('a', { call: 'same', input: 400 });
    const call = await gate.admit('a', { call: 'same', input: 400 });
    expect(await gate.levels()).toEqual({ input_tokens: 600 });

    const bill = { counted: { ...NOTHING, input_tokens: 300 }, tokens: { input_tokens: 300 } };
    await gate.settle(call, { bill });
    await gate.settle(call, { bill });
    expect(await gate.levels()).toEqual({ input_tokens: 700 });
    expect(await gate.client.hget('sluice:job:a', 'input_tokens')).toBe('300');
  });

  test('an attempt that has lost its job takes nothing', async () => {
    const gate = await startScriptedGate(BUCKET);
    expect(await gate.admit('a', { input: 400, fence: 0 })).toMatchObject({ kind: 'revoked' });
    expect(await gate.pool()).toMatchObject({ in_flight: 0, buckets: [{ level: 1000 }] });
  });

  test('a budget lowers the output cap to fit, down to the floor', async () => {
    const gate = await startScriptedGate(ROOMY);
    const within = (budget_tokens) => gate.admit(`job-${budget_tokens}`, { input: 500, record: { budget_tokens } });
    expect(await within(800)).toMatchObject({ kind: 'go', cap: 300 });
    expect(await within(600)).toMatchObject({ kind: 'go', cap: 100 });
    expect(await within(599)).toMatchObject({ kind: 'over_budget', needs: 600, budget: { account: 'job' } });
  });

  test('a limit is learnt from headers, and a configured one stays a ceiling', async () => {
    const gate = await startScriptedGate({ provider: { requests_per_minute: 60, burst_seconds: 2 } });
    const reading = { perMinute: 6000, remaining: 99, tolerance: 0, fullInMs: 10 };
    await gate.observe(await gate.admit('a'), { requests: reading });

    expect((await gate.pool('m')).buckets).toEqual([
      { dimension: 'requests', source: 'learnt', per_minute: 6000, capacity: 100, level: 99 },
    ]);
    expect(await gate.admit('b')).toMatchObject({ kind: 'wait' });
  });
});

describe('the shared slow-down', () => {
  const throttle = (retry_after, cause = 'rate') => ({ throttle: { class: cause, retry_after } });

  test.each(['rate', 'ramp', 'overloaded'])(
    'one %s throttle pauses every worker, and then paces them',
    async (cause) => {
      const gate = await startScriptedGate(ROOMY);
      await gate.settle(await gate.admit('a', { worker: 'w1' }), throttle(3000, cause));
      expect(await gate.admit('b', { worker: 'w2' })).toMatchObject({ kind: 'wait', ms: 3000, cause });

      await gate.advance(3000);
      expect(await gate.admit('b', { worker: 'w2' })).toMatchObject({ kind: 'go' });
      expect(await gate.admit('c', { worker: 'w1' })).toMatchObject({ kind: 'wait' });
      await gate.advance(120_000);
      expect(await gate.pool('m')).not.toHaveProperty('calls_per_second');
    },
  );

  test('a late throttle is obeyed, and a later one with a shorter wait does not shorten its pause', async () => {
    const gate = await startScriptedGate(ROOMY);
    const [early, late] = [await gate.admit('a'), await gate.admit('b')];
    await gate.settle(early, throttle(100));
    await gate.advance(10_000);
    const later = await gate.admit('c');

    await gate.settle(late, throttle(20_000));
    await gate.settle(later, throttle(100));
    expect(await gate.admit('d')).toMatchObject({ kind: 'wait', ms: 20_000 });
  });

  test('a concurrency error lowers the number of calls in flight', async () => {
    const gate = await startScriptedGate(ROOMY);
    const calls = await Promise.all(['a', 'b', 'c', 'd'].map((job) => gate.admit(job)));
    await gate.settle(calls[0], { throttle: { class: 'rate', is_concurrency_limit: true } });
    await gate.advance(10_000);
    expect(await gate.admit('e')).toMatchObject({ kind: 'wait' });
    await gate.settle(calls[1], { served: true });
    expect(await gate.admit('e')).toMatchObject({ kind: 'go' });
  });

  test('only `sluice resume` ends a long pause early', async () => {
    const gate = await startScriptedGate(ROOMY);
    await gate.settle(await gate.admit('a'), throttle(3_600_000));
    await gate.calls.probeNow('p', 'a restart');
    expect(await gate.admit('a')).toMatchObject({ kind: 'wait' });
    await gate.calls.probeNow('p');
    expect(await gate.admit('a')).toMatchObject({ kind: 'go' });
  });
});

describe('probes', () => {
  async function parkedAndDue() {
    const gate = await startScriptedGate(ROOMY);
    const straggler = await gate.admit('straggler');
    await gate.settle(await gate.admit('a'), QUOTA);
    expect(await gate.admit('a', { model: 'another' })).toMatchObject({ kind: 'parked', on: 'quota', ms: 60_000 });
    await gate.advance(60_000);
    const probe = await gate.admit('a', { worker: 'prober' });
    expect(probe.kind).toBe('go');
    return { gate, probe, straggler };
  }

  test('only one probe runs at a time, and a failed probe parks the provider again', async () => {
    const { gate, probe, straggler } = await parkedAndDue();
    await gate.settle(straggler, { served: true });
    expect(await gate.admit('b')).toMatchObject({ kind: 'parked' });
    await gate.settle(probe, QUOTA);
    expect((await gate.pool()).parked).toMatchObject({ since: START, probe_at: START + 120_000 });
  });

  test('a successful probe lets traffic ramp up, whatever an older call then reports', async () => {
    const { gate, probe, straggler } = await parkedAndDue();
    await gate.settle(probe, { served: true });
    await gate.settle(straggler, QUOTA);
    expect([(await gate.admit('b')).kind, (await gate.admit('c')).kind]).toEqual(['go', 'wait']);
  });

  test('a probe whose worker dies is replaced', async () => {
    const { gate } = await parkedAndDue();
    await gate.reap('prober');
    expect([(await gate.admit('b')).kind, (await gate.admit('c')).kind]).toEqual(['go', 'parked']);
  });

  test('a throttled probe proves nothing, so the next call is a probe too', async () => {
    const { gate, probe } = await parkedAndDue();
    await gate.settle(probe, { throttle: { class: 'overloaded' } });
    await gate.advance(10_000);
    expect([(await gate.admit('b')).kind, (await gate.admit('c')).kind]).toEqual(['go', 'parked']);
  });

  test.each([
    ['a job that the provider always fails does not keep it parked', true],
    ['a provider that cannot be reached stays parked', false],
  ])('%s', async (_, reached) => {
    const { gate, probe } = await parkedAndDue();
    for (let failures = 0, call = probe; failures < 3; failures++, call = await gate.admit('a')) {
      expect(await gate.pool()).toHaveProperty('parked');
      await gate.settle(call, { inconclusive: { probe_in: 60_000, got_response: reached } });
      await gate.advance(60_000);
    }
    expect('parked' in (await gate.pool())).toBe(!reached);
  });
});
