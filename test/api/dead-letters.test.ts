import { expect, test } from 'vitest';
import { REMEDIES } from '../../src/jobs/remedies.ts';
import { REASONS } from '../../src/jobs/states.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { repairQueue } from '../../workers/maintenance/repair-queue.ts';
import { startApiWithFakeWorker } from './fake-worker.ts';
import { prompts } from './support.ts';

const RETRY = '/v1/dead-letters/retry';
const idsOf = (jobs) => jobs.map(({ id }) => id);

test('every failure reason adds a dead-letter queue entry, and discard, skip, cancel and retry remove it', async () => {
  const api = await startApiWithFakeWorker();
  const jobs = await api.dead(...REASONS);
  expect(await api.queued()).toEqual(idsOf(jobs));

  const [dropped, skipped, cancelled] = jobs;
  expect((await api.request('DELETE', `/v1/dead-letters/${dropped.id}`)).body.state).toBe('cancelled');
  await api.post(`/v1/jobs/${skipped.id}/skip`);
  await api.post(`/v1/jobs/${cancelled.id}/cancel`);
  expect(await api.queued()).toEqual(idsOf(jobs.slice(3)));

  expect(await api.post(RETRY, { all: true })).toEqual({ retried: REASONS.length - 3 });
  expect(await api.queued()).toEqual([]);
  expect(await api.get('/v1/dead-letters')).toEqual({ items: [], next_cursor: null, groups: [] });
});

test('a job whose worker keeps dying or stalling reaches the dead-letter queue', async () => {
  const api = await startApiWithFakeWorker();
  const job = await api.post('/v1/jobs', { prompt: 'Work' });
  for (let deaths = 0; deaths < 2; deaths++) {
    await api.claim(job);
    await api.store.workers.reap('w1');
  }
  await api.claim(job);
  // BullMQ delivers a stalled queue entry again.
  await api.claim(job);

  expect(await api.queue.getJobs(['waiting'])).toMatchObject([{ name: 'crash_loop', data: { id: job.id } }]);
});

test('queue repair restores lost dead-letter entries and removes stale ones', async () => {
  const api = await startApiWithFakeWorker();
  const [lost, stale] = await api.dead('timeout', 'timeout');
  const [, entry] = await api.queue.getJobs(['waiting'], 0, -1, true);
  await api.post(RETRY, { job_ids: [stale.id] });
  await api.queue.drain();
  await api.queue.add(entry.name, entry.data, { jobId: entry.id });

  await Promise.all([repairQueue(api.store).run(), repairQueue(api.store).run()]);

  expect(await api.queued()).toEqual([lost.id]);
});

test('the dead-letter queue’s event stream stays bounded, although no worker consumes the queue', async () => {
  const { store, redis } = await startApiWithFakeWorker();
  const entries = Array.from({ length: 800 }, (_, fence) => ({ id: 'job_a', fence, reason: 'timeout' }));
  await store.queue.add(entries);
  await store.queue.remove(entries);

  expect(await redis.client.xlen('sluice:bull:dead-letters:events')).toBeLessThan(1200);
});

test('dead letters are listed oldest first, and are filtered, paged and grouped with a hint', async () => {
  const api = await startApiWithFakeWorker();
  const batch = await api.batch({ jobs: prompts(2) });
  const [alone] = await api.dead('timeout');
  await api.kill(batch.jobs[1], 'blocked');
  await api.kill(batch.jobs[0], 'timeout');
  const listed = async (query) => idsOf((await api.get(`/v1/dead-letters?${query}`)).items);

  const first = await api.get('/v1/dead-letters?limit=2');
  expect(idsOf(first.items)).toEqual([alone.id, batch.jobs[1].id]);
  expect(first.groups).toEqual([
    { reason: 'timeout', count: 2, mend: REMEDIES.timeout.hint },
    { reason: 'blocked', count: 1, mend: REMEDIES.blocked.hint },
  ]);
  expect(await listed(`cursor=${first.next_cursor}`)).toEqual([batch.jobs[0].id]);
  expect(await listed('reason=timeout')).toEqual([alone.id, batch.jobs[0].id]);
  expect(await listed(`reason=blocked&batch_id=${batch.id}`)).toEqual([batch.jobs[1].id]);
  expect(await api.issues('/v1/dead-letters?reason=boredom')).toHaveProperty(['/reason']);
});

test('selectors narrow one another, and `limit` takes the oldest', async () => {
  const api = await startApiWithFakeWorker();
  const jobs = await api.dead('timeout', 'blocked', 'timeout', 'timeout');

  const job_ids = idsOf(jobs.slice(1)).reverse();
  expect(await api.post(RETRY, { job_ids, reasons: ['timeout'], limit: 1 })).toEqual({ retried: 1 });
  expect(await api.post(RETRY, { job_ids: [] })).toEqual({ retried: 0 });
  expect(await api.statuses(jobs)).toEqual(['dead', 'dead', 'slot', 'dead']);
  expect(Object.values(await api.issues(RETRY, { all: false }))).toEqual([expect.stringMatching(/Choose jobs/)]);
});

test('concurrent retries through two API processes queue each dead job once, and no succeeded job', async () => {
  const api = await startApiWithFakeWorker();
  const other = await startApiWithFakeWorker({ redis: api.redis });
  const { id: batch_id, jobs } = await api.batch({ jobs: prompts(4) });
  await api.succeed(jobs[0]);
  for (const job of jobs.slice(1)) await api.kill(job);

  const responses = await Promise.all([api, other, api, other].map(({ post }) => post(RETRY, { batch_id })));

  expect(responses.reduce((sum, { retried }) => sum + retried, 0)).toBe(3);
  expect(await api.statuses(jobs)).toEqual(['succeeded', 'slot', 'slot', 'slot']);
  expect(await api.get(`/v1/batches/${batch_id}`)).toMatchObject({ state: 'running', counts: { queued: 3 } });
});

test.each([
  ['checkpoint', 1, 'files'],
  ['files', 0, 'files'],
  ['scratch', 0, undefined],
])('a retry from %s keeps the right state, and applies its message and overrides', async (from, entries, snapshot) => {
  const api = await startApiWithFakeWorker();
  const job = await api.post('/v1/jobs', { prompt: 'Work', env: { A: '1', B: '1' } });
  const first = await api.claim(job);
  await first.journal.save({
    entries: [{ type: 'start', messages: [] }],
    snapshot: { id: 'files', data: Buffer.from('data') },
  });
  await api.store.attempts.finish(first, { kind: 'failed', reason: 'setup_failed', message: 'No.' });

  const retry = { all: true, from, message: 'Try B', overrides: { max_turns: 7, env: { B: '2' } } };
  await api.post(RETRY, retry);
  await api.kill(job, 'setup_failed');
  await api.post(RETRY, retry);

  const { journal, spec, retryState } = await api.claim(job);
  expect(await journal.conversation()).toHaveLength(entries);
  expect((await journal.snapshot())?.id).toBe(snapshot);
  expect(journal.note).toBe('Try B');
  expect(spec).toMatchObject({ max_turns: 7, env: { A: '1', B: '2' } });
  expect(retryState.failed_attempts).toBe(0);
});

test('an invalid override retries nothing', async () => {
  const api = await startApiWithFakeWorker();
  const jobs = await api.dead('timeout');

  for (const [field, value] of Object.entries({ provider: 'nobody', prompt: 'Other work', repo: '/elsewhere' })) {
    const issues = await api.issues(RETRY, { all: true, overrides: { [field]: value } });
    expect(Object.keys(issues)).toEqual([`/overrides/${field}`]);
  }
  expect(await api.statuses(jobs)).toEqual(['dead']);
});

test('discarding a job cancels its dependents, and only a dead job can be discarded', async () => {
  const api = await startApiWithFakeWorker();
  const { jobs } = await api.batch({
    jobs: [{ key: 'a', prompt: 'A' }, { prompt: 'B', depends_on: ['a'] }, { prompt: 'C' }],
  });
  await api.kill(jobs[0]);
  const drop = async ({ id }) => (await api.request('DELETE', `/v1/dead-letters/${id}`)).status;

  expect([await drop(jobs[0]), await drop(jobs[0]), await drop(jobs[2])]).toEqual([200, 404, 404]);
  expect(await api.statuses(jobs)).toEqual(['cancelled', 'cancelled', 'slot']);
});

test('a dead letter that expires with its cancelled batch is removed from the list and the queue', async () => {
  const api = await startApiWithFakeWorker();
  const { id, jobs } = await api.batch({ jobs: prompts(1) });
  const attempt = await api.claim(jobs[0]);
  await api.store.attempts.finish(attempt, { kind: 'done', result: { text: '', commit: 'c0ffee', files: [] } });
  const rejection = { reason: 'verify_failed', message: 'It cannot be taken off the branch.' };
  await createScripts(api.redis.client)('jobs/reject-landed', {
    id: attempt.id,
    fence: attempt.fence + 1,
    rejection,
    action: 'stuck',
  });
  await api.post(`/v1/batches/${id}/cancel`);
  expect((await api.request('DELETE', `/v1/dead-letters/${attempt.id}`)).status).toBe(409);

  await api.store.maintenance.expire(0);
  await repairQueue(api.store).run();

  expect(await api.get('/v1/dead-letters')).toMatchObject({ items: [], groups: [] });
  expect(await api.queued()).toEqual([]);
});
