import { expect, test } from 'vitest';
import { startApiWithFakeWorker } from '../api/fake-worker.ts';
import { prompts } from '../api/support.ts';
import { startInProcess } from '../support/daemon.ts';
import { latch, simulateTasks } from '../support/tasks.ts';
import { until } from '../support/until.ts';

const lengthOf = (rows, status) =>
  rows
    .flatMap(({ segments }) => segments.filter(({ doing }) => doing === status))
    .reduce((total, { from_ms, to_ms }) => total + to_ms - from_ms, 0);

test('no kind of pause is a wait for a slot, in the report or in the timeline', async () => {
  const api = await startApiWithFakeWorker();
  const patch = (path, paused) => api.request('PATCH', path, { paused });
  const kinds = {
    request: { pause: ({ path }) => patch(path, true) },
    fleet: { pause: () => patch('/v1/limits', true), resume: () => patch('/v1/limits', false) },
    overlapping: {
      pause: async ({ path }) => {
        await patch(path, true);
        await patch('/v1/limits', true);
        await patch(path, false);
      },
      resume: () => patch('/v1/limits', false),
    },
    // The other jobs are held from the canary's last start, before the batch has paused.
    canary: { fields: { canary: 1 }, pause: ({ jobs }) => api.claim(jobs[0]), resume: ({ path }) => put(path) },
    deaths: {
      pause: async ({ jobs }) => {
        for (const job of jobs.slice(0, 5)) await api.kill(job);
      },
    },
  };
  const put = (path) => api.request('PUT', path, { jobs: prompts(6) });

  for (const [kind, { fields, pause, resume = ({ path }) => patch(path, false) }] of Object.entries(kinds)) {
    const { id, jobs } = await api.batch({ jobs: prompts(6), ...fields });
    const batch = { path: `/v1/batches/${id}`, jobs };
    const seconds = async () => (await api.get(`${batch.path}/report`)).time_seconds;
    const rows = async () => (await api.get(`${batch.path}/timeline`)).items;

    await pause(batch);
    const before = await seconds();
    await until(`the pause (${kind}) to grow`, async () => (await seconds()).paused > before.paused);
    expect((await seconds()).slots, kind).toBe(before.slots);
    expect((await rows()).at(-1).segments.at(-1), kind).toMatchObject({ doing: 'paused', to_ms: null });

    await resume(batch);
    const { paused } = await seconds();
    await until('the wait for a slot to grow', async () => (await seconds()).slots > before.slots);
    await api.request('POST', `${batch.path}/cancel`);
    const [after, timeline] = [await seconds(), await rows()];
    expect(after.paused, kind).toBe(paused);
    expect([lengthOf(timeline, 'paused') / 1000, lengthOf(timeline, 'slot') / 1000], kind).toEqual([
      paused,
      after.slots,
    ]);
    expect(timeline.at(-1).segments.slice(-2), kind).toMatchObject([{ doing: 'paused' }, { doing: 'slot' }]);
  }
});

test('the time until a retry, a skip or a correction does not lower the mean number of running jobs', async () => {
  const api = await startApiWithFakeWorker();
  const { id, jobs } = await api.batch({ jobs: prompts(3) });
  const histories = [
    ['running:1000 dead:2000 slot:90000 running:91000 succeeded:92000', 2000],
    ['running:1000 succeeded:2000 slot:90000 running:91000 succeeded:92000', 2000],
    ['running:1000 dead:2000 skipped:92000', 1000],
  ];
  for (const [index, [history, ms_running]] of histories.entries()) {
    await api.succeed(jobs[index]);
    const times = { trail: ` slot:0 ${history}`, started_at: 1000, ended_at: 92_000, ms_running };
    await api.redis.client.hset(`sluice:job:${jobs[index].id}`, times);
  }
  expect((await api.get(`/v1/batches/${id}/report`)).concurrency.mean_running).toBe(2.5);
});

test('a job that keeps its slot while a budget or its provider holds it up is not working', async () => {
  const first = latch();
  const scripts = { first: [first.holding({ text: 'Done.' })], second: [{ text: 'Done.' }] };
  const provider = await simulateTasks(scripts, { faults: { second: { 0: ['server_error'] } } });
  const sluice = await startInProcess(provider);
  // The budget has room for the worst case of only one call.
  const job = (key) => ({ key, prompt: `TASK:${key}`, max_output_tokens: 60_000 });
  const { id } = await sluice.batch({ budget_tokens: 100_000, jobs: [job('first')] });
  await provider.waitForCall('first', 0);
  await sluice.ok('POST', `/v1/batches/${id}/jobs`, { jobs: [job('second')] });
  const seconds = async () => (await sluice.ok('GET', `/v1/batches/${id}/report`)).time_seconds;
  await until('the wait for the budget to count', async () => (await seconds()).budget > 0);
  first.open();
  await sluice.succeeded({ id });
  expect((await seconds()).provider).toBeGreaterThan(0);
});
