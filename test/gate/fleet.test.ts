import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { providerFor, simulate, startInProcess } from '../support/daemon.ts';
import { until } from '../support/until.ts';

const note = (step) => use('report_progress', { completed_steps: [], next_action: `step ${step}` });
const THREE_CALLS = steps(note(1), note(2));
const tasks = (count, text = '') => Array.from({ length: count }, (_, i) => ({ prompt: `TASK:t${i} ${text}` }));
const limitsOf = (sluice) => sluice.ok('GET', '/v1/limits');

test('a spent quota parks its provider across a restart, other providers run, and `resume` continues at once', async () => {
  let isSpent = true;
  const main = await simulate({
    script: THREE_CALLS,
    fault: ({ turn }) => (isSpent && turn > 0 ? 'quota' : undefined),
  });
  const other = await simulate({ script: THREE_CALLS });
  const config = { max_concurrent: 3, providers: { other: providerFor(other) } };
  const sluice = await startInProcess(main, { config, provider: { probe_seconds: 3600 } });
  const batch = await sluice.batch({ jobs: tasks(8) });

  const isWaiting = async () => (await sluice.jobsOf(batch)).every((job) => job.waiting_on === 'quota');
  await until('every job to wait on the quota', isWaiting);
  await sluice.server.stop();
  await sluice.start();
  await sluice.succeeded(await sluice.job({ prompt: 'TASK:elsewhere', provider: 'other' }));

  const { parked } = (await limitsOf(sluice)).providers.main;
  expect(Date.parse(parked.wake_at) - Date.parse(parked.since)).toBe(3_600_000);
  expect((await sluice.jobsOf(batch)).map((job) => job.wake_at)).toEqual(Array(8).fill(parked.wake_at));
  expect(main.ledger().faulted).toBeLessThanOrEqual(3);
  expect((await sluice.command(['limits']).result()).stdout).toContain(`parked (quota) until ${parked.wake_at}`);

  isSpent = false;
  expect((await sluice.command(['resume']).result()).code).toBe(0);
  await sluice.succeeded(batch);
  expect(main.ledger()).toMatchObject({ served: 24, paidTwice: 0 });
  expect((await sluice.jobsOf(batch)).flatMap((job) => job.errors)).toEqual([]);
});

test.each([
  ['a rate limit', { requests_per_minute: 30, burst_seconds: 1 }, 0],
  ['slow calls, one at a time', { max_in_flight: 1 }, 600_000],
])('a provider held back by %s does not starve another', async (_, provider, latency) => {
  const main = await simulate({ script: THREE_CALLS, latencyMs: () => latency });
  const fast = await simulate({ script: THREE_CALLS });
  const config = { max_concurrent: 2, providers: { fast: providerFor(fast) } };
  const sluice = await startInProcess(main, { config, provider });
  const slow = await sluice.batch({ jobs: tasks(100) });

  await sluice.succeeded(await sluice.batch({ jobs: tasks(3), defaults: { provider: 'fast' } }));
  expect((await sluice.get(slow)).counts.queued).toBeGreaterThan(80);
});

test("max_in_flight holds across workers, and a killed worker's call is closed as unconfirmed", async () => {
  const main = await simulate({ script: THREE_CALLS, fault: ({ number }) => (number === 1 ? 'hang' : undefined) });
  const sluice = await startInProcess(main, { workers: 0, provider: { max_in_flight: 1 } });
  const doomed = await sluice.worker();
  const batch = await sluice.batch({ jobs: tasks(1), budget_usd: 5 });
  await until('the first call to hang', () => main.inFlight() === 1);
  await Promise.all([sluice.workerInProcess(), sluice.workerInProcess()]);
  await doomed.stop('SIGKILL');
  const rest = await sluice.batch({ jobs: tasks(6, 'more') });

  expect(await sluice.succeeded(batch)).toMatchObject({ unconfirmed: { calls: 1 } });
  await sluice.succeeded(rest);
  expect(main.ledger().peakInFlight).toBe(1);
  expect((await limitsOf(sluice)).providers.main.in_flight).toBe(0);
  expect(await sluice.redis.client.hmget(`sluice:batch:${batch.id}`, 'held_nano_usd', 'held_tokens')).toEqual([
    '0',
    '0',
  ]);
});

test('a batch stops within its budget, and continues from its checkpoint once the budget is raised', async () => {
  const main = await simulate({ script: THREE_CALLS, outputTokens: 1000 });
  const sluice = await startInProcess(main, { workers: 2, config: { max_concurrent: 10 } });
  const submitted = { jobs: tasks(10, 'lorem '.repeat(1000)), budget_usd: 0.3, defaults: { max_output_tokens: 1000 } };
  const batch = await sluice.ended(await sluice.batch(submitted));

  expect(batch).toMatchObject({ usage: main.ledger().tokens, last_error: { reason: 'budget_exceeded' } });
  expect(batch.usage.cost_usd).toBeLessThanOrEqual(0.3);
  expect(batch.usage.cost_usd).toBeGreaterThan(0.2);

  await sluice.ok('PATCH', `/v1/batches/${batch.id}`, { budget_usd: 20 });
  const retry = () => sluice.ok('POST', '/v1/dead-letters/retry', { batch_id: batch.id });
  const [one, another] = await Promise.all([retry(), retry()]);
  expect(one.retried + another.retried).toBe(batch.counts.dead);
  await sluice.succeeded(batch);
  expect(main.ledger()).toMatchObject({ served: 30, paidTwice: 0 });

  const unpriced = await sluice.request('POST', '/v1/batches', { ...submitted, defaults: { model: 'unheard-of' } });
  expect(unpriced.status).toBe(400);
  expect(unpriced.body.errors[0].detail).toContain('[providers.main.models."unheard-of"]');
});

test('a retry selects dead jobs, and keeps as much of their work as it is told to', async () => {
  let isBlocked = true;
  const script = ({ turn, lastInput }) => {
    if (isBlocked) return turn === 0 ? use('bash', { command: 'echo kept > f' }) : use('give_up', { reason: 'Stuck' });
    return /kept|No such file/.test(lastInput) ? { text: lastInput } : use('bash', { command: 'cat f' });
  };
  const main = await simulate({ script });
  const sluice = await startInProcess(main);
  const batch = await sluice.ended(await sluice.batch({ jobs: tasks(3), max_concurrent: 1 }));
  const jobs = await sluice.jobsOf(batch);
  const retry = (body) => sluice.request('POST', '/v1/dead-letters/retry', body);
  isBlocked = false;

  for (const overrides of [{ provider: 'nobody' }, { prompt: 'Another' }, { model: 'unheard-of', budget_usd: 1 }])
    expect((await retry({ all: true, overrides })).status).toBe(400);
  expect((await retry({})).status).toBe(400);
  expect((await retry({ reasons: ['timeout'] })).body).toEqual({ retried: 0 });

  const cases = [
    [{ all: true, limit: 1 }, 2, 'kept'],
    [{ job_ids: [jobs[1].id], from: 'files' }, 0, 'kept'],
    [{ reasons: ['blocked'], from: 'scratch' }, 0, 'No such file'],
  ];
  for (const [i, [selection, turn, text]] of cases.entries()) {
    const before = main.calls.length;
    const { body } = await retry({ ...selection, message: 'Try the side door', overrides: { max_output_tokens: 77 } });
    expect(body).toEqual({ retried: 1 });
    expect((await sluice.succeeded(jobs[i])).result.text).toContain(text);
    expect(main.calls[before]).toMatchObject({
      turn,
      maxOutputTokens: 77,
      lastInput: expect.stringContaining('Try the side door'),
    });
  }
  expect((await sluice.get(batch)).state).toBe('succeeded');
});

test('limits change at once, outlast a restart, and return to the file', async () => {
  const { promise: released, resolve: release } = deferred();
  const main = await simulate({ script: () => released.then(() => ({ text: 'done' })), limits: { requests: 6000 } });
  const sluice = await startInProcess(main, { config: { max_concurrent: 1 }, provider: { requests_per_minute: 600 } });
  const cli = (...args) => sluice.command(args).result();

  await cli('pause');
  const batch = await sluice.batch({ jobs: tasks(3) });
  expect((await sluice.jobsOf(batch)).map((job) => job.waiting_on)).toEqual(Array(3).fill('paused'));
  await sluice.ok('PATCH', '/v1/limits', { paused: null });
  await until('one call', () => main.inFlight() === 1);
  expect((await cli('limits', 'max_concurrent=3')).stdout).toContain('running of 3');
  await until('three calls at once', () => main.inFlight() === 3);
  release();
  await sluice.succeeded(batch);

  await cli('limits', '--provider', 'main', 'requests_per_minute=1_200');
  await sluice.server.stop();
  await sluice.start();
  expect(JSON.parse((await cli('limits', '--json')).stdout)).toMatchObject({
    max_concurrent: 3,
    today: { usage: main.ledger().tokens },
    providers: {
      main: {
        buckets: [{ source: 'configured', per_minute: 1200 }],
        models: { 'test-model': { buckets: [{ source: 'learnt', per_minute: 6000 }] } },
      },
    },
  });

  const undo = { max_concurrent: null, providers: { main: { requests_per_minute: null } } };
  const view = await sluice.ok('PATCH', '/v1/limits', undo);
  expect([view.max_concurrent, view.providers.main.requests_per_minute, view.overrides]).toEqual([1, 600, {}]);
  for (const bad of [{ max_concurrent: 0 }, { providers: { nobody: { max_in_flight: 1 } } }, { speed: 1 }])
    expect((await sluice.request('PATCH', '/v1/limits', bad)).status).toBe(400);
  expect(await cli('limits', 'max_concurrent=lots')).toMatchObject({ stderr: expect.stringContaining('NAME=NUMBER') });
});

function deferred() {
  let resolve;
  return { promise: new Promise((done) => (resolve = done)), resolve };
}
