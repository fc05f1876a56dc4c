import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { startStore } from '../support/redis.ts';
import { bash, latch, retry, runAll, simulateTasks, submit } from '../support/tasks.ts';
import { scrape, scrapeWhen } from './support.ts';

const ROUTE = 'provider="main",model="test-model"';
const GIVE_UP = { tools: [['give_up', { reason: 'No way' }]] };

const paid = ({ input_tokens, cache_write_tokens, output_tokens }) => input_tokens + cache_write_tokens + output_tokens;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const matching = (metrics, pattern) => Object.entries(metrics).filter(([series]) => pattern.test(series));
const jobs = (count, more) => Array.from({ length: count }, () => ({ prompt: 'TASK:any', ...more }));

test('known series start at zero, and limits show before any call', async () => {
  const provider = { requests_per_minute: 600, burst_seconds: 10 };
  const sluice = await startInProcess(await simulateTasks({}), {
    workers: 0,
    provider,
    config: { daily_budget_usd: 5 },
  });
  const bucket = '{provider="main",model="",dimension="requests",source="configured"}';

  const metrics = await scrape(sluice);
  expect(metrics).toMatchObject({
    [`sluice_model_calls_total{${ROUTE},outcome="rate"}`]: 0,
    [`sluice_tokens_total{${ROUTE},type="cache_read"}`]: 0,
    [`sluice_tokens_lost_total{${ROUTE}}`]: 0,
    'sluice_gate_wait_seconds_bucket{provider="main",le="+Inf"}': 0,
    'sluice_provider_parked{provider="main"}': 0,
    [`sluice_bucket_limit_per_minute${bucket}`]: 600,
    [`sluice_bucket_capacity${bucket}`]: 100,
    [`sluice_bucket_level${bucket}`]: 100,
    sluice_daily_budget_usd: 5,
    sluice_dead_letter_oldest_age_seconds: 0,
    sluice_workers: 0,
  });
  expect(metrics).not.toHaveProperty('sluice_daily_budget_tokens');
  expect(metrics.process_resident_memory_bytes).toBeGreaterThan(0);
});

test('the pace that a throttled call has taught the gate is the one that the limits show', async () => {
  const faults = { any: [[{ status: 429, headers: { 'retry-after': '50' } }]] };
  const sluice = await startInProcess(await simulateTasks({}, { faults }));
  await sluice.job(jobs(1)[0]);

  const metrics = await scrapeWhen(sluice, (found) => found[`sluice_model_calls_total{${ROUTE},outcome="rate"}`] === 1);
  const { calls_per_second } = (await sluice.ok('GET', '/v1/limits')).providers.main.models['test-model'];
  expect(metrics[`sluice_learnt_calls_per_second{${ROUTE}}`] / calls_per_second).toBeCloseTo(1, 1);
});

test('tokens that are lost or saved agree with what the provider billed, and outlive the worker', async () => {
  const provider = await simulateTasks(
    { cut: [bash('true'), GIVE_UP, GIVE_UP], afresh: [GIVE_UP] },
    { faults: { cut: { 1: ['cut'] } } },
  );
  const sluice = await startInProcess(provider, { workers: 0 });
  const worker = await sluice.worker();
  const { cut, afresh } = await runAll(sluice, { cut: {}, afresh: {} });
  expect(await scrape(sluice)).toMatchObject({
    sluice_dead_letters: 2,
    'sluice_dead_letters_by_reason{reason="blocked"}': 2,
    sluice_tokens_saved_total: 0,
  });

  await retry(sluice, afresh, { from: 'scratch' });
  await retry(sluice, cut);
  await sluice.ended(cut);
  await retry(sluice, cut);
  const { usage } = await sluice.succeeded(cut);
  await sluice.ended(afresh);
  await worker.stop('SIGKILL');

  const served = provider.callsOf('cut').filter(({ outcome }) => outcome === 'served');
  const { tokens } = provider.ledger();
  const metrics = await scrape(sluice);
  expect(metrics).toMatchObject({
    sluice_tokens_saved_total: sum(served.slice(0, -1).map((call) => paid(call.tokens))),
    [`sluice_tokens_lost_total{${ROUTE}}`]: paid(usage) - sum(served.map((call) => paid(call.tokens))),
    [`sluice_tokens_total{${ROUTE},type="cache_write"}`]: tokens.cache_write_tokens,
    [`sluice_model_calls_total{${ROUTE},outcome="ok"}`]: provider.ledger().served,
    'sluice_call_latency_seconds_count{provider="main"}': provider.calls.length,
    'sluice_gate_wait_seconds_bucket{provider="main",le="25000"}': provider.calls.length,
    'sluice_job_duration_seconds_count{state="dead"}': 4,
    sluice_queue_wait_seconds_count: 5,
    sluice_dead_letters: 1,
  });
  const diedAt = Date.parse((await sluice.get(afresh)).ended_at);
  const [before, later, after] = [Date.now(), await scrape(sluice), Date.now()];
  expect(later.sluice_dead_letter_oldest_age_seconds).toBeGreaterThanOrEqual((before - diedAt) / 1000);
  expect(later.sluice_dead_letter_oldest_age_seconds).toBeLessThanOrEqual((after - diedAt) / 1000);
});

test("a paused batch's jobs wait on the pause, and a batch's budget shows only while it runs", async () => {
  const finish = latch();
  const provider = await simulateTasks({ slow: [bash('true'), finish.holding({ text: 'Done.' })] });
  const sluice = await startInProcess(provider, { config: { max_concurrent: 1 } });
  const share = 'sluice_budget_spent_ratio{budget="batch",unit="tokens"}';
  const waiting = (slot, paused) => ({
    'sluice_jobs_waiting{waiting_on="slot"}': slot,
    'sluice_jobs_waiting{waiting_on="paused"}': paused,
  });
  const slow = await sluice.batch({ budget_tokens: 100_000, jobs: [{ prompt: 'TASK:slow' }] });
  await provider.waitForCall('slow', 1);
  const spent = paid(provider.calls[0].tokens);
  expect((await scrapeWhen(sluice, (metrics) => metrics[share] > 0))[share]).toBeCloseTo(spent / 100_000, 9);
  await sluice.ok('PATCH', `/v1/batches/${slow.id}`, { budget_tokens: 200_000 });
  expect((await scrape(sluice))[share]).toBeCloseTo(spent / 200_000, 9);

  const held = await sluice.batch({ jobs: jobs(3) });
  await submit(sluice, { alone: {} });
  await sluice.ok('PATCH', `/v1/batches/${held.id}`, { paused: true });
  expect(await scrape(sluice)).toMatchObject(waiting(1, 3));
  await sluice.ok('PATCH', `/v1/batches/${held.id}`, { paused: false });
  expect(await scrape(sluice)).toMatchObject(waiting(4, 0));
  await sluice.ok('PATCH', `/v1/batches/${held.id}`, { paused: true });
  await sluice.ok('POST', `/v1/batches/${held.id}/cancel`);
  expect(await scrape(sluice)).toMatchObject(waiting(1, 0));

  finish.open();
  await sluice.succeeded(slow);
  expect((await scrape(sluice))[share]).toBe(0);
});

test('model labels stay bounded whatever names are sent, and a configured model keeps its own', async () => {
  const provider = await simulateTasks({}, { limits: { requests: 100_000 } });
  const sluice = await startInProcess(provider, { config: { max_concurrent: 16 } });
  await sluice.succeeded(await sluice.job({ prompt: 'TASK:odd', model: 'a"b\\c 模型' }));
  const many = jobs(110).map((job, index) => ({ ...job, model: `model-${index}` }));
  await sluice.succeeded(await sluice.batch({ jobs: many }));
  await sluice.succeeded(await sluice.job({ prompt: 'TASK:last' }));

  const metrics = await scrapeWhen(sluice, (found) => found['sluice_model_calls_in_flight{provider="main"}'] === 0);
  const models = new Set(Object.keys(metrics).flatMap((series) => /model="((?:\\.|[^"])+)"/.exec(series)?.[1] ?? []));
  expect(models.size).toBe(101);
  expect([...models]).toEqual(expect.arrayContaining(['other', 'a\\"b\\\\c 模型']));
  expect(matching(metrics, /^sluice_bucket_level/)).toHaveLength(100);
  expect(metrics[`sluice_model_calls_total{${ROUTE},outcome="ok"}`]).toBe(1);
  expect(sum(matching(metrics, /outcome="ok"/).map(([, value]) => value))).toBe(112);
});

test('a scrape runs the same Redis commands however many jobs and batches there are', async () => {
  const sluice = await startInProcess(await simulateTasks({}), { workers: 0, start: false });
  const { store, redis } = await startStore({ redis: sluice.redis });

  async function commandsAfter(sizes) {
    await sluice.start();
    for (const size of sizes) await sluice.batch({ budget_usd: 1, jobs: jobs(size) });
    await scrapeWhen(
      sluice,
      (now) => now['sluice_jobs_waiting{waiting_on="slot"}'] === now['sluice_jobs{state="queued"}'],
    );
    // The daemon is stopped so that its maintenance tasks' commands are not counted.
    await sluice.server.stop();
    await redis.client.config('RESETSTAT');
    await store.maintenance.readMetrics('2027-01-01');
    const stats = await redis.client.info('commandstats');
    return stats.match(/^cmdstat_(?!eval|config|info)\w+:calls=\d+/gm).sort();
  }

  const few = await commandsAfter([10]);
  expect(await commandsAfter([2000, ...Array(20).fill(1)])).toEqual(few);
});
