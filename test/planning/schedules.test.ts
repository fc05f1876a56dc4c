import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newId } from '../../src/jobs/ids.ts';
import { REQUEUE } from '../../src/jobs/outcome.ts';
import { initialFields } from '../../src/store/jobs/new-jobs.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { DISTANT_CRON, MINUTE, scheduleClock, startApiWithFakeWorker } from '../api/fake-worker.ts';
import { prompts } from '../api/support.ts';
import { makeRepo } from '../support/repo.ts';

const PATH = '/v1/schedules/night';
const RETRY_ALL = { cron: DISTANT_CRON, window_minutes: 60, retry: { all: true } };
const SUBMIT = { cron: DISTANT_CRON, window_minutes: 60, submit: { jobs: prompts(2) } };

/** Starts an API with the schedule "night", and two schedulers that race at every tick. */
async function startWithSchedule(spec = RETRY_ALL) {
  const api = await startApiWithFakeWorker();
  const schedulers = [api.newScheduler(), api.newScheduler()];
  const clock = scheduleClock(api.redis, 'night');
  const put = async (body) => expect(await api.request('PUT', PATH, body)).toMatchObject({ status: 200 });
  const tick = () => Promise.all(schedulers.map((scheduler) => scheduler.tick()));
  await put(spec);
  return {
    ...api,
    ...clock,
    put,
    tick,
    run: (agoMs) => clock.makeDue(agoMs).then(tick),
    view: () => api.get(PATH),
    batches: async () => (await api.get('/v1/batches')).items,
  };
}

test('a schedule is set, listed and deleted, and shows its next run in its own zone', async () => {
  const api = await startWithSchedule({ ...RETRY_ALL, cron: '0 3 * * *', timezone: 'Asia/Shanghai' });
  const schedule = await api.view();

  expect(schedule).toMatchObject({ name: 'night', open: false, last_run: null });
  expect(schedule.next_run_at).toMatch(/T19:00:00.000Z$/);
  expect(await api.get('/v1/schedules')).toEqual({ items: [schedule], next_cursor: null });
  expect((await api.request('DELETE', PATH)).status).toBe(200);
  expect((await api.request('GET', PATH)).status).toBe(404);
  expect(await api.redis.client.keys('sluice:schedule*')).toEqual([]);
});

test('an invalid schedule gets a 400 that explains the mistake when it is saved', async () => {
  const api = await startApiWithFakeWorker();
  for (const [body, message] of [
    [{ ...RETRY_ALL, cron: '0 25 * * *' }, /^\/cron: .*the hour cannot be "25"/],
    [{ ...RETRY_ALL, timezone: 'Mars/Olympus' }, /^\/timezone: Give an IANA time zone/],
    [{ ...RETRY_ALL, ...SUBMIT }, /Give one of `retry` and `submit`/],
    [{ ...RETRY_ALL, retry: { all: true, overrides: { agent: 'x' }, from: 'files' } }, /^\/retry\/overrides\/agent: /],
    [{ ...SUBMIT, submit: { jobs: [{ prompt: 'a', provider: 'x' }] } }, /^\/submit\/jobs\/0\/provider: /],
  ]) {
    expect((await api.request('PUT', PATH, body)).body).toMatchObject({
      status: 400,
      detail: expect.stringMatching(message),
    });
  }
});

test('while a window is open each dead job is retried once, and in the next window once more', async () => {
  const api = await startWithSchedule();
  const [early] = await api.dead('timeout');
  await api.tick();
  expect(await api.statuses([early])).toEqual(['dead']);

  await api.run(MINUTE);
  const [late] = await api.dead('timeout');
  await api.kill(early);
  // The cron expression fires again inside the window.
  await api.run();
  await api.newScheduler().tick();
  await api.succeed(late);
  expect(await api.statuses([early, late])).toEqual(['dead', 'succeeded']);
  const { last_run, next_run_at } = await api.view();
  expect(last_run).toMatchObject({ retried: 2, succeeded: 1, dead: 1, closes_at: next_run_at });

  await api.closeWindow();
  await api.tick();
  expect(await api.statuses([early])).toEqual(['slot']);
  expect(await api.view()).toMatchObject({ open: true, last_run: { retried: 1, succeeded: 0, dead: 0 } });
});

test('a schedule respects its max_concurrent and its retry limit', async () => {
  const api = await startWithSchedule({ ...RETRY_ALL, max_concurrent: 2, retry: { all: true, limit: 3 } });
  const jobs = await api.dead('timeout', 'timeout', 'timeout', 'timeout');

  await api.run();
  expect(await api.statuses(jobs)).toEqual(['slot', 'slot', 'dead', 'dead']);
  await api.succeed(jobs[0]);
  await api.post(`/v1/jobs/${jobs[1].id}/cancel`);
  await api.tick();
  expect(await api.statuses(jobs)).toEqual(['succeeded', 'cancelled', 'slot', 'dead']);
});

test('a job of a paused batch does not count against max_concurrent', async () => {
  const api = await startWithSchedule({ ...RETRY_ALL, max_concurrent: 1 });
  const batch = await api.batch({ jobs: prompts(2) });
  await api.kill(batch.jobs[0]);
  await api.request('PATCH', `/v1/batches/${batch.id}`, { paused: true });
  const [alone] = await api.dead('timeout');

  await api.run();

  expect(await api.statuses([batch.jobs[0], alone])).toEqual(['dead', 'slot']);
});

test.each([
  ['all', () => ({ all: true }), ['slot', 'dead', 'dead']],
  ['a reason', () => ({ reasons: ['blocked'] }), ['dead', 'slot', 'dead']],
  ['all and a reason', () => ({ all: true, reasons: ['blocked'] }), ['slot', 'slot', 'dead']],
  ['a job', (jobs) => ({ job_ids: [jobs[2].id] }), ['dead', 'dead', 'slot']],
])('a job that needs a human is retried only if it is named: %s', async (_, retryOf, expected) => {
  const api = await startWithSchedule();
  const jobs = await api.dead('provider_error', 'blocked', 'budget_exceeded');
  await api.put({ ...RETRY_ALL, retry: retryOf(jobs) });

  await api.run();

  expect(await api.statuses(jobs)).toEqual(expected);
});

test('with no window, a run retries only the jobs that are dead when it starts', async () => {
  const api = await startWithSchedule({ cron: DISTANT_CRON, max_concurrent: 1, retry: { all: true } });
  const jobs = await api.dead('timeout', 'timeout');
  await api.run();
  jobs.push(...(await api.dead('timeout')));
  for (const job of jobs.slice(0, 2)) await api.succeed(job).then(api.tick);
  expect(await api.statuses(jobs)).toEqual(['succeeded', 'succeeded', 'dead']);

  await api.put(RETRY_ALL);
  await api.tick();
  expect(await api.statuses(jobs)).toEqual(['succeeded', 'succeeded', 'dead']);
});

test('a run that is late catches up inside its window, and not after it', async () => {
  const api = await startWithSchedule();
  const jobs = await api.dead('timeout');

  await api.run(61 * MINUTE);
  expect(await api.statuses(jobs)).toEqual(['dead']);
  expect(await api.view()).toMatchObject({ open: false, last_run: null, missed_at: expect.any(String) });

  await api.run(50 * MINUTE);
  expect(await api.statuses(jobs)).toEqual(['slot']);
  const { at, closes_at } = (await api.view()).last_run;
  expect(Date.parse(closes_at) - Date.parse(at)).toBe(60 * MINUTE);
});

test.each([
  ['is deleted', (api) => api.request('DELETE', PATH), 'slot'],
  ['loses its window', (api) => api.put({ cron: DISTANT_CRON, retry: { all: true } }), 'slot'],
  ['gets a window that is long enough', (api) => api.put({ ...RETRY_ALL, window_minutes: 120 }), 'slot'],
  ['moves to another time', (api) => api.put({ ...RETRY_ALL, timezone: 'Asia/Tokyo' }), 'schedule'],
  ['runs again', (api) => api.run(), 'slot'],
])('jobs that wait for a window follow a schedule that %s', async (_, change, expected) => {
  const api = await startWithSchedule();
  const jobs = await api.dead('timeout', 'timeout');
  await api.run(30 * MINUTE);
  const running = await api.claim(jobs[0]);

  await api.put({ ...RETRY_ALL, window_minutes: 10 });
  await api.store.attempts.finish(running, REQUEUE);
  expect(await api.claim(jobs[1])).toBeUndefined();
  const { next_run_at: wake_at, waiting } = await api.view();
  expect(waiting).toBe(2);
  for (const job of jobs) expect(await api.read(job)).toMatchObject({ waiting_on: 'schedule', wake_at });

  await change(api);
  expect(await api.statuses(jobs)).toEqual([expected, expected]);
});

test('moving a schedule closes its window, and changing only its cap keeps a run that is due', async () => {
  const api = await startWithSchedule();
  await api.makeDue();
  await api.put({ ...RETRY_ALL, max_concurrent: 3 });
  await api.tick();
  expect(await api.view()).toMatchObject({ open: true });

  await api.put({ ...RETRY_ALL, timezone: 'Asia/Tokyo' });
  await api.put({ ...RETRY_ALL, timezone: 'Asia/Tokyo', window_minutes: 120 });
  const jobs = await api.dead('timeout');
  await api.tick();
  expect(await api.view()).toMatchObject({ open: false });
  expect(await api.statuses(jobs)).toEqual(['dead']);
});

test('two schedulers submit one batch per run, which respects max_concurrent and the window', async () => {
  const api = await startWithSchedule({ ...SUBMIT, max_concurrent: 1 });
  await api.run(MINUTE);
  const [batch, ...others] = await api.batches();
  expect([batch.max_concurrent, others]).toEqual([1, []]);
  const { items: jobs } = await api.get(`/v1/jobs?batch_id=${batch.id}`);
  await api.succeed(jobs[0]);
  expect((await api.view()).last_run).toMatchObject({ batch_id: batch.id, succeeded: 1 });

  await api.closeWindow();
  await api.claim(jobs[1]);
  expect(await api.statuses(jobs)).toEqual(['succeeded', 'schedule']);

  await api.run();
  expect(await api.batches()).toHaveLength(2);
  expect(await api.statuses(jobs)).toEqual(['succeeded', 'slot']);
  expect((await api.view()).last_run).toMatchObject({ resumed: 1, succeeded: 0 });
});

test.each([
  ['before it submits', 'submissions', 'batch'],
  ['before it records the batch', 'schedules', 'recordRun'],
])('a run whose process stops %s still submits one batch', async (_, part, step) => {
  const api = await startWithSchedule(SUBMIT);
  const reached = new Promise((resolve) => {
    const real = api.store[part][step];
    api.store[part][step] = () => {
      api.store[part][step] = real;
      resolve();
      return new Promise(() => {});
    };
  });
  await api.makeDue();
  void api.newScheduler().tick();
  await reached;

  await api.tick();

  expect(await api.batches()).toMatchObject([{ id: (await api.view()).last_run.batch_id }]);
});

test('a batch that can no longer be planned shows as the error of its run', async () => {
  const repo = makeRepo();
  const api = await startWithSchedule({ ...SUBMIT, submit: { repo: repo.path, jobs: prompts(1) } });
  rmSync(repo.path, { recursive: true });

  await api.run();

  expect((await api.view()).last_run).toMatchObject({ batch_id: null, error: expect.stringContaining(repo.path) });
});

test('a subagent respects its parent’s window', async () => {
  const api = await startWithSchedule();
  const [parent] = await api.dead('timeout');
  await api.run();
  const { id, fence, spec } = await api.claim(parent);
  await api.closeWindow();

  const child = { id: newId('job'), spec };
  await createScripts(api.redis.client)('jobs/spawn-children', { id, fence, max_descendants: 1 }, initialFields(child));

  expect(await api.statuses([child])).toEqual(['schedule']);
});
