import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scriptFrom } from '../store/lua.ts';
import { startRedis } from '../support/redis.ts';
import { START, startScriptedGate } from './scripted-gate.ts';

const MODEL = readFileSync(new URL('virtual-storm.lua', import.meta.url), 'utf8');
const SEEDS = [1, 2, 3];
/** About 900 calls. */
const STORM = { jobs: 150, at_once: 50, latency_ms: 200, spread: 0.6, round_trip_ms: 8 };
const SLOW = { latency_ms: 3000 };
const LONG = { jobs: 300 };

const quota = (kind, size, seconds, more) => ({ kind, size, period_ms: seconds * 1000, unit: 'tokens', ...more });
const cap = (size, more) => ({ kind: 'in_flight', size, ...more });
const change = (seconds, factor) => ({ change: { at_ms: seconds * 1000, factor } });

test.each([
  ['a fixed window', quota('fixed', 240, 10), {}, 1.15],
  ['a fixed window of 3 s', quota('fixed', 80, 3), {}, 1.15],
  ['a fixed window with retry-after', quota('fixed', 240, 10, { retry_after: true }), {}, 1.15],
  ['a fixed minute that has begun', quota('fixed', 120, 60, { unit: 'requests', phase: 0.3 }), {}, 1.05],
  ['a small quota of requests', quota('fixed', 20, 60, { unit: 'requests' }), SLOW, 1.05],
  ['a fixed window that is halved', quota('fixed', 240, 10, change(25, 0.5)), LONG, 1.1],
  ['a fixed window that is shared', quota('fixed', 240, 10, { shared: 0.3 }), LONG, 1.1],
  ['a sliding log', quota('sliding', 240, 10), {}, 1.2],
  ['a sliding log of 17 s', quota('sliding', 240, 17, { unit: 'requests' }), {}, 1.15],
  ['a sliding log that is doubled', quota('sliding', 120, 10, change(25, 2)), LONG, 1.15],
  ['a sliding log that is shared', quota('sliding', 240, 10, { shared: 0.3 }), LONG, 1.15],
  ['one call at a time', cap(1), {}, 1.1],
  ['eight calls at once', cap(8), {}, 1.15],
  ['eight slow calls at once', cap(8), { latency_ms: 20_000, round_trip_ms: 150 }, 1.1],
  ['twelve calls at once, far away', cap(12), { ...LONG, round_trip_ms: 25 }, 1.2],
  ['a cap that is shared', cap(16, { shared: 0.3 }), {}, 1.65],
  ['a cap that is lowered', cap(12, change(8, 0.5)), {}, 1.2],
  ['a cap that is raised', cap(4, change(15, 2)), {}, 1.2],
  ['a bucket', quota('bucket', 50, 2), {}, 1.04],
  ['a slow bucket', quota('bucket', 10, 2), {}, 1.06],
  ['a bucket that is halved', quota('bucket', 100, 2, change(15, 0.5)), LONG, 1.04],
  ['a bucket that is shared', quota('bucket', 100, 2, { shared: 0.3 }), LONG, 1.04],
])('in virtual time, calls keep near the floor of %s, and few are throttled', async (_, limit, storm, overFloor) => {
  const run = scriptFrom((await startRedis()).client, MODEL);
  const runs = [];
  for (const seed of SEEDS) runs.push(await run({ ...STORM, ...storm, limit, seed }));
  const total = (name) => runs.reduce((sum, figures) => sum + figures[name], 0);

  expect(total('ms') / total('floor_ms')).toBeLessThanOrEqual(overFloor);
  expect(total('throttled') / total('served')).toBeLessThanOrEqual(0.06);
});

test('a bucket whose calls all take equally long is not taken for a cap again and again', async () => {
  const run = scriptFrom((await startRedis()).client, MODEL);
  const limit = quota('bucket', 128, 2, { unit: 'requests' });
  const { throttled, served } = await run({
    ...STORM,
    jobs: 449,
    at_once: 90,
    spread: 0.015,
    round_trip_ms: 12,
    limit,
    seed: 3,
  });

  expect(throttled / served).toBeLessThanOrEqual(0.0135);
});

test('workers learn a window together, and the limits show it', async () => {
  const gate = await startScriptedGate();
  const served = [0, 0, 0];
  for (let turn = 0; served[2] < 30; turn++) {
    const call = await gate.admit('a', { worker: `w${turn % 2}`, input: 100 });
    const period = Math.floor((gate.now - START) / 20_000);
    if (call.kind === 'wait') await gate.advance(call.ms);
    else if (served[period] === 30) await gate.settle(call, { throttle: { class: 'rate' } });
    else await gate.settle(call, { served: ++served[period] > 0 });
  }

  const { window } = await gate.pool('m');
  expect(window).toMatchObject({ requests: 30, tokens: 3000 });
  expect(Math.abs(window.period - 20_000)).toBeLessThan(5000);
});

test('one short run of throttles is not shown as a window', async () => {
  const gate = await startScriptedGate();
  while (gate.now < START + 10_000) {
    const call = await gate.admit('a', { input: 100 });
    const isThrottled = gate.now > START + 4000 && gate.now < START + 6000;
    if (call.kind === 'go') await gate.settle(call, isThrottled ? { throttle: { class: 'rate' } } : { served: true });
    await gate.advance(call.kind === 'wait' ? call.ms : 50);
  }

  expect((await gate.pool('m')).window).toBeUndefined();
});

test.each(['rate', 'overloaded'])('workers learn a cap together from plain %s errors', async (cause) => {
  const gate = await startScriptedGate();
  const open = [];
  for (let turn = 0; !(await gate.pool('m'))?.in_flight_limit; turn++) {
    expect(turn).toBeLessThan(200);
    const call = await gate.admit('a', { worker: `w${turn % 2}` });
    if (call.kind === 'go' && open.length < 3) open.push(call);
    else if (call.kind === 'go') await gate.settle(call, { throttle: { class: cause } });
    else await gate.advance(call.ms);
    if (call.kind === 'wait' && open.length === 3 && turn % 3 === 0) await gate.settle(open.shift(), { served: true });
  }
  expect(await gate.pool('m')).toMatchObject({ in_flight_limit: 3 });
});
