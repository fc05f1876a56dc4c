import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { prompts, startApi, subscribe } from './support.ts';

test('paging neither skips nor repeats while jobs leave the filter', async () => {
  const api = await startApi();
  await api.post('/v1/jobs', { prompt: 'Outside the batch' });
  const batch = await api.post('/v1/batches', { jobs: prompts(6) });

  const pages = [];
  for (let cursor = ''; cursor !== null; ) {
    const page = await api.get(`/v1/jobs?batch_id=${batch.id}&state=queued&limit=2${cursor && `&cursor=${cursor}`}`);
    pages.push(page.items.map((job) => job.prompt));
    await api.post(`/v1/jobs/${page.items[1].id}/cancel`);
    cursor = page.next_cursor;
  }

  expect(pages).toEqual([
    ['Job 0', 'Job 1'],
    ['Job 2', 'Job 3'],
    ['Job 4', 'Job 5'],
  ]);
  expect((await api.get('/v1/jobs?state=cancelled')).items).toHaveLength(3);
  expect(await api.get('/v1/jobs?state=dead')).toEqual({ items: [], next_cursor: null });
  expect((await api.get('/v1/batches')).items).toMatchObject([{ id: batch.id, counts: { queued: 3, cancelled: 3 } }]);
});

test('cancelling a batch cancels all of its jobs and no other, and can be repeated', async () => {
  const api = await startApi();
  const bystander = await api.post('/v1/jobs', { prompt: 'a' });
  const batch = await api.post('/v1/batches', { jobs: prompts(600) });

  const cancelled = await api.post(`/v1/batches/${batch.id}/cancel`);

  expect(cancelled).toMatchObject({ state: 'cancelled', counts: { queued: 0, cancelled: 600 } });
  expect(await api.post(`/v1/batches/${batch.id}/cancel`)).toEqual(cancelled);
  expect((await api.get('/v1/jobs?state=queued')).items).toEqual([bystander]);
  expect((await api.get('/metrics')).split('\n')).toEqual(
    expect.arrayContaining([
      'sluice_jobs{state="queued"} 1',
      'sluice_jobs_waiting{waiting_on="slot"} 1',
      'sluice_jobs_finished_total{state="cancelled"} 600',
      'sluice_jobs_finished_total{state="dead"} 0',
      'sluice_concurrency_limit 4',
      'sluice_cost_usd_total 0',
    ]),
  );
});

test('jobs start by priority and then in order, and not before run_at', async () => {
  const started = [];
  const simulator = await simulate({ script: ({ task }) => (started.push(task), { text: 'done' }) });
  const sluice = await startInProcess(simulator, { workers: 0, config: { max_concurrent: 1 } });
  const never = await sluice.job({ prompt: 'TASK:never', priority: 100, run_at: '2999-01-01T00:00:00Z' });
  const jobs = Object.entries({ low: -100_000, first: 0, high: 100_000, second: 0, raised: 1 });
  const batch = await sluice.batch({
    run_at: '2001-01-01T00:00:00Z',
    jobs: jobs.map(([task, priority]) => ({ prompt: `TASK:${task}`, priority })),
  });

  await sluice.workerInProcess();
  await sluice.succeeded(batch);
  const run_at = new Date(Date.now() + 500).toISOString();
  const soon = await sluice.succeeded(await sluice.job({ prompt: 'TASK:soon', run_at }));

  expect(started).toEqual(['high', 'raised', 'first', 'second', 'low', 'soon']);
  expect(Date.parse(soon.started_at)).toBeGreaterThanOrEqual(Date.parse(run_at));
  expect(await sluice.get(never)).toMatchObject({ waiting_on: 'schedule', wake_at: '2999-01-01T00:00:00.000Z' });
  expect((await sluice.request('POST', `/v1/batches/${batch.id}/cancel`)).status).toBe(409);
});

test('a job that ran shows its transcript, diff, events and cost; one that is running can be cancelled', async () => {
  const write = use('bash', { command: String.raw`echo new > 'café.txt'; printf '\0\377' > bin; rm README.md` });
  const simulator = await simulate({
    script: steps((task) => (task === 'slow' ? [write, use('bash', { command: 'sleep 600' })] : [write])),
  });
  const sluice = await startInProcess(simulator);
  const repo = makeRepo();
  const read = (job, part) => sluice.ok('GET', `/v1/jobs/${job.id}/${part}`);
  const job = await sluice.succeeded(await sluice.job({ prompt: 'TASK:quick', repo: repo.path }));

  const head = await read(job, 'transcript?limit=3');
  const tail = await read(job, `transcript?cursor=${head.next_cursor}`);
  expect([...head.items, ...tail.items].map(({ type }) => type)).toEqual(['start', 'reply', 'input', 'reply']);
  expect(tail.next_cursor).toBeNull();

  execFileSync('git', ['apply', '--index'], { cwd: repo.path, input: await read(job, 'diff') });
  expect(repo.git('write-tree')).toBe(repo.git('rev-parse', `${job.branch}^{tree}`));

  const events = await (await subscribe(sluice, `?job_id=${job.id}`))(5);
  expect(events.map(({ type }) => type).join(' ')).toBe('job.queued job.started job.turn job.turn job.succeeded');
  expect(await sluice.ok('GET', '/metrics')).toContain(`\nsluice_cost_usd_total ${job.usage.cost_usd}\n`);
  expect((await sluice.request('POST', `/v1/jobs/${job.id}/cancel`)).status).toBe(409);

  const slow = await sluice.when(await sluice.job({ prompt: 'TASK:slow', repo: repo.path }), (it) => it.turns === 2);
  expect(await sluice.ok('POST', `/v1/jobs/${slow.id}/cancel`)).toMatchObject({ state: 'cancelled', result: null });
  expect(await read(slow, 'diff')).toContain('+new');
  expect(repo.git('branch', '--list', slow.branch)).toBe('');
});
