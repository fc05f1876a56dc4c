import { expect, test } from 'vitest';
import { repositoryWait } from '../../src/jobs/outcome.ts';
import { DISTANT_CRON, MINUTE, scheduleClock, startApiWithFakeWorker } from './fake-worker.ts';
import { prompts, startApi } from './support.ts';

const attentionOf = async (api) => (await api.get('/v1/attention')).items;

test('each thing that holds up work is listed with its cause, until it is dealt with', async () => {
  const api = await startApiWithFakeWorker();
  const kinds = async () => (await attentionOf(api)).map(({ kind }) => kind);
  expect(await kinds()).toEqual([]);

  const waiting = await api.batch({ jobs: prompts(5) });
  await api.request('PATCH', '/v1/limits', { paused: true });
  expect(await kinds()).toEqual(['no_worker', 'fleet_paused']);
  await api.request('PATCH', '/v1/limits', { paused: false });

  for (const [index, job] of waiting.jobs.slice(0, 2).entries()) {
    const detail = `The next call could take $0.${index}`;
    await api.end(job, { kind: 'wait', wait: { on: 'budget', detail, waitQueues: [{ name: ':day', ms: MINUTE }] } });
  }
  await api.end(waiting.jobs[2], repositoryWait('/a', 'Could not reach a'));
  await api.end(waiting.jobs[3], repositoryWait('/b', 'Could not reach b'));
  const [budget, ...repositories] = await attentionOf(api);
  const sample = await api.read({ id: budget.job_id });
  expect(budget).toMatchObject({
    title: '2 jobs wait for a budget',
    detail: sample.waiting_detail,
    retry_at: sample.wake_at,
  });
  expect(repositories.map(({ detail }) => detail).sort()).toEqual(['Could not reach a', 'Could not reach b']);
  await api.end(waiting.jobs[4], { kind: 'wait', wait: { on: 'provider', detail: 'Overloaded', forMs: MINUTE } });
  expect((await attentionOf(api))[0]).toMatchObject({ title: '1 job waits for a provider', detail: 'Overloaded' });
  await api.post(`/v1/batches/${waiting.id}/cancel`, {});
  expect(await kinds()).toEqual([]);

  const incomplete = await api.batch({ name: 'lossy', jobs: prompts(1) });
  await api.kill(incomplete.jobs[0]);
  const canary = await api.batch({ name: 'careful', canary: 1, jobs: prompts(2) });
  await api.succeed(canary.jobs[0]);
  await api.store.publications.request(waiting.id, {});
  await (await api.store.publications.claim()).release({ error: 'Denied' });
  expect(await attentionOf(api)).toMatchObject([
    { kind: 'batch_paused', batch_id: canary.id, detail: expect.stringContaining('canary') },
    { kind: 'batch_incomplete', title: 'The batch “lossy” has ended incomplete', detail: '1 job is dead.' },
    { kind: 'publication_failed', batch_id: waiting.id, detail: 'Denied' },
    { kind: 'dead_letters', title: '1 job is dead' },
  ]);

  const paused = await Promise.all(Array.from({ length: 19 }, () => api.batch({ jobs: prompts(1) })));
  await Promise.all(paused.map(({ id }) => api.request('PATCH', `/v1/batches/${id}`, { paused: true })));
  expect((await attentionOf(api)).slice(19)).toMatchObject([
    { batch_id: canary.id },
    { kind: 'more_batches', title: '2 older batches have also stopped' },
    { kind: 'dead_letters' },
  ]);

  await Promise.all(paused.map(({ id }) => api.request('PATCH', `/v1/batches/${id}`, { paused: false })));
  await api.store.publications.request(waiting.id, {});
  await api.post(`/v1/batches/${canary.id}/cancel`, {});
  await api.post('/v1/dead-letters/retry', { all: true });
  expect(await kinds()).toEqual([]);
});

test('a quota, a long throttle and a branch that cannot be checked are listed, and a batch shows only its own holds', async () => {
  const api = await startApiWithFakeWorker();
  const [first, second] = [await api.batch({ jobs: prompts(1) }), await api.batch({ jobs: prompts(1) })];
  for (const { id, jobs } of [first, second])
    await api.end(jobs[0], { kind: 'wait', wait: { on: 'quota', detail: `Spent by ${id}`, forMs: MINUTE } });
  expect((await api.get(`/v1/batches/${first.id}/holds`)).items).toMatchObject([
    { waiting_on: 'quota', jobs: 1, job_id: first.jobs[0].id, waiting_detail: `Spent by ${first.id}` },
  ]);
  await api.post(`/v1/batches/${second.id}/cancel`, {});

  const since = Date.now() + 10 * MINUTE;
  const pool = { in_flight: 0, configured: {}, learnt: {}, pace: { base: 1, since, next_at: since, served: 0 } };
  await api.redis.client.hset('sluice:pools', 'main/test-model', JSON.stringify(pool));

  const unchecked = await api.batch({ jobs: prompts(1) });
  await api.end(unchecked.jobs[0], { kind: 'done', result: { text: '', commit: 'c'.repeat(40), files: ['a'] } });
  const { branchChecks } = api.store;
  await branchChecks.finish(unchecked.id, await branchChecks.read(unchecked.id, 'all'), { wait: 'No route' });

  expect(await attentionOf(api)).toMatchObject([
    { kind: 'model_throttled', provider: 'main', retry_at: new Date(since).toISOString() },
    { kind: 'waiting_on_quota', title: '1 job waits for a quota', batch_id: first.id },
    { kind: 'batch_waiting', batch_id: unchecked.id, detail: 'No route' },
  ]);
});

test('a schedule says what it leaves out, counts the jobs that it continues, and reports a missed run', async () => {
  const api = await startApiWithFakeWorker();
  const put = async (retry) =>
    (await api.request('PUT', '/v1/schedules/night', { cron: DISTANT_CRON, window_minutes: 60, retry })).body;
  expect((await put({ job_ids: (await api.dead('timeout')).map(({ id }) => id) })).excluded_reasons).toEqual([]);
  const { excluded_reasons, cron_description } = await put({ all: true, reasons: ['blocked'] });
  expect(cron_description).toMatch(/^At 03:00, on day 1 of the month, in /);
  expect(['timeout', 'blocked', 'refused'].filter((reason) => excluded_reasons.includes(reason))).toEqual(['refused']);

  const clock = scheduleClock(api.redis, 'night');
  const run = async (agoMs) => {
    await clock.makeDue(agoMs);
    await api.newScheduler().tick();
    return (await api.get('/v1/schedules/night')).last_run;
  };
  await run(120 * MINUTE);
  expect((await attentionOf(api)).map(({ kind }) => kind)).toEqual(['dead_letters', 'schedule_missed']);
  expect(await run(MINUTE)).toMatchObject({ retried: 1, resumed: 0 });
  expect(await attentionOf(api)).toEqual([]);
  // The job gets no slot before the next run, so it never waits for a window.
  await clock.closeWindow();
  expect(await run(0)).toMatchObject({ retried: 0, resumed: 1 });

  const [schedule] = await api.store.schedules.list();
  await api.store.schedules.recordRun(schedule, { error: 'No such agent' });
  expect(await attentionOf(api)).toMatchObject([{ kind: 'schedule_failed', detail: 'No such agent' }]);
});

test('history counts every call once, and does not date the failures that an earlier release left unsampled', async () => {
  const api = await startApi();
  const { client } = api.redis;
  const count = (outcome) => client.hincrby('sluice:counters', `model_calls\tmain\ta\t${outcome}`, 1);
  await client.hset('sluice:history:sampled', 'since', 1);
  await count('transient');
  await api.store.history.sample();
  for (const outcome of ['ok', 'overloaded', 'no_capacity', 'transient', 'lost', 'auth', 'cancelled'])
    await count(outcome);
  await api.store.history.sample();

  const { points } = await api.get('/v1/history');
  const total = (kind) => points.reduce((sum, point) => sum + point[`${kind}_calls`], 0);
  expect(['served', 'throttled', 'failed', 'cancelled'].map(total)).toEqual([1, 2, 3, 1]);
});

test('only a configured provider can be probed', async () => {
  const api = await startApi();
  expect((await api.post('/v1/providers/main/probe')).providers.main.parked).toBeNull();
  expect((await api.request('POST', '/v1/providers/other/probe')).body).toMatchObject({
    status: 404,
    detail: 'There is no provider "other". Known providers: main',
  });
});
