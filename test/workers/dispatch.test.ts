import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { deadWith, latch, retry, simulateTasks, submit, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';

const jobsFor = (count) => Array.from({ length: count }, (_, index) => ({ prompt: `TASK:t${index}` }));

test('the cap is exact across worker processes', async () => {
  const start = latch();
  const provider = await simulateTasks({ others: start.holding({ text: 'Done.' }) }, { latencyMs: () => 30 });
  const sluice = await startInProcess(provider, { workers: 3, config: { max_concurrent: 5 } });
  const batch = await sluice.batch({ jobs: jobsFor(60) });

  await until('every slot to be used', () => provider.inFlight() >= 5);
  expect((await sluice.get(batch)).counts).toMatchObject({ running: 5, queued: 55 });
  start.open();

  await sluice.succeeded(batch);
  expect(provider.ledger()).toMatchObject({ served: 60, peakInFlight: 5 });
});

test('jobs whose queue entries are lost still run, under the cap', async () => {
  const provider = await simulateTasks({}, { latencyMs: () => 100 });
  const sluice = await startInProcess(provider, { config: { max_concurrent: 2 } });
  const { client } = sluice.redis;
  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  const batch = await sluice.batch({ jobs: jobsFor(10) });

  await client.del(await client.keys('sluice:bull:*'));
  // A batch has queue entries for one wave of jobs.
  await until('the queue entries to be back', async () => (await client.keys('sluice:bull:jobs:job_*')).length === 2);
  expect(provider.calls).toEqual([]);
  await sluice.ok('PATCH', '/v1/limits', { paused: false });

  await sluice.succeeded(batch);
  expect(provider.ledger().served).toBe(10);
  expect(provider.ledger().peakInFlight).toBeLessThanOrEqual(2);
});

test('a failing job backs off, then is dead with its checkpoint, and a retry goes on from there', async () => {
  const outage = () => ({ status: 500, headers: { 'retry-after': '30' }, body: { error: { message: 'Oops' } } });
  const provider = await simulateTasks(
    { others: [write('a.txt', 'a')] },
    { faults: { doomed: { 1: [outage(), outage(), outage()] }, patient: { 1: [outage()] } } },
  );
  const sluice = await startInProcess(provider);
  const { doomed, patient } = await submit(sluice, {
    doomed: { backoff_seconds: 0.2 },
    patient: { backoff_seconds: 600 },
  });

  const waiting = await sluice.when(patient, (job) => job.failed_attempts === 1);
  expect(waiting).toMatchObject({ state: 'queued', waiting_on: 'backoff', last_error: { reason: 'provider_error' } });
  expect(Date.parse(waiting.wake_at) - Date.parse(waiting.last_error.at)).toBeGreaterThanOrEqual(600_000);

  const dead = await sluice.ended(doomed);
  expect(dead).toMatchObject(deadWith('provider_error', { failed_attempts: 3, turns: 1 }));
  const [first, second, third] = dead.errors.map(({ at }) => Date.parse(at));
  expect(second - first).toBeGreaterThanOrEqual(190);
  expect(third - second).toBeGreaterThanOrEqual(390);
  expect((await sluice.request('GET', `/v1/jobs/${doomed.id}/diff`)).body).toContain('a.txt');

  await retry(sluice, doomed);
  expect(await sluice.succeeded(doomed)).toMatchObject({ turns: 2, result: { files: ['a.txt'] } });
  expect(provider.ledger().paidTwice).toBe(0);
});
