import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DISTANT_CRON, MINUTE, scheduleClock } from '../api/fake-worker.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, latch, simulateTasks, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';

test('a window closes mid-job, and the next, which opens while Sluice is down, goes on with no turn paid twice', async () => {
  const slow = latch();
  const provider = await simulateTasks({
    night: [write('a.txt', 'a'), slow.holding(write('b.txt', 'b')), bash('cat *.txt')],
  });
  const sluice = await startInProcess(provider);
  const clock = scheduleClock(sluice.redis, 'night');
  const repo = makeRepo();
  const job = await sluice.job({ prompt: 'TASK:night', repo: repo.path, max_turns: 1 });
  expect(await sluice.ended(job)).toMatchObject(deadWith('max_turns'));
  const retry = { all: true, overrides: { max_turns: 10 } };
  const { next_run_at } = await sluice.ok('PUT', '/v1/schedules/night', {
    cron: DISTANT_CRON,
    window_minutes: 60,
    retry,
  });

  await clock.makeDue(MINUTE);
  await provider.waitForCall('night', 1);
  await clock.closeWindow();
  slow.open();
  expect(await sluice.when(job, ({ waiting_on }) => waiting_on === 'schedule')).toMatchObject({
    turns: 2,
    failed_attempts: 0,
    wake_at: next_run_at,
    waiting_detail: expect.stringContaining('"night"'),
  });

  await sluice.server.stop();
  await clock.makeDue();
  await sluice.start();

  await sluice.succeeded(job);
  expect(repo.changed(job.branch)).toEqual(['a.txt', 'b.txt']);
  expect(provider.ledger()).toMatchObject({ paidTwice: 0, served: 4 });
  expect((await sluice.ok('GET', '/v1/schedules/night')).last_run).toMatchObject({ resumed: 1, succeeded: 1 });
});

test('near maxmemory a submission is refused, while a running job still checkpoints and finishes', async () => {
  const slow = latch();
  const provider = await simulateTasks({
    busy: [slow.holding(bash('head -c 200000 /dev/urandom > noise')), bash('true')],
  });
  const sluice = await startInProcess(provider);
  const { client } = sluice.redis;
  const job = await sluice.job({ prompt: 'TASK:busy' });
  await provider.waitForCall('busy', 0);
  await client.setrange('ballast', 32 * 2 ** 20, 'x');
  const used = Number(/^used_memory:(\d+)/m.exec(await client.info('memory'))[1]);
  await client.config('SET', 'maxmemory', Math.ceil(used / 0.87));

  const refusal = { status: 503, detail: expect.stringMatching(/near its memory limit/) };
  expect((await sluice.request('POST', '/v1/jobs', { prompt: 'More' })).body).toMatchObject(refusal);
  expect((await sluice.request('POST', '/v1/batches', { jobs: [{ prompt: 'More' }] })).body).toMatchObject(refusal);
  slow.open();
  expect(await sluice.succeeded(job)).toMatchObject({ turns: 3 });

  await client.del('ballast');
  expect((await sluice.request('POST', '/v1/jobs', { prompt: 'More' })).status).toBe(201);
});

test('after retention_days, finished work leaves Redis and the disk, and a dead job stays until it is dropped', async () => {
  const provider = await simulateTasks({ others: [write('a.txt', 'a')] });
  const sluice = await startInProcess(provider, { config: { retention_days: 1 / 86_400 } });
  const { client } = sluice.redis;
  const repo = makeRepo();
  const dead = await sluice.ended(await sluice.job({ prompt: 'TASK:dead', max_turns: 1 }));
  const batch = await sluice.batch({
    repo: repo.path,
    final_verify: 'true',
    jobs: [
      { key: 'a', prompt: 'TASK:a', scope: ['a.txt'] },
      { prompt: 'TASK:b', depends_on: ['a'], locks: ['db'] },
    ],
  });

  await until(
    'the batch to expire',
    async () => (await sluice.request('GET', `/v1/batches/${batch.id}`)).status === 404,
  );
  expect(repo.changed(batch.branch)).toEqual(['a.txt']);
  expect((await sluice.ok('GET', '/v1/jobs')).items).toMatchObject([{ id: dead.id, state: 'dead' }]);
  expect((await sluice.ok('GET', `/v1/jobs/${dead.id}/transcript`)).items).not.toEqual([]);

  await sluice.ok('DELETE', `/v1/dead-letters/${dead.id}`);
  const leftovers = async () => [
    ...(await client.keys('*')).filter((key) => /(job|batch|check)_|:(index|letters|scope):/.test(key)),
    ...(await client.xrange('sluice:events', '-', '+')),
    ...filesIn(sluice.dataDir).filter((path) => /(README\.md|a\.txt|HEAD)$/.test(path)),
  ];
  await expect.poll(leftovers, { timeout: 60_000 }).toEqual([]);
});

/** A folder can vanish while it is being read. */
function filesIn(dir) {
  try {
    return readdirSync(dir, { recursive: true });
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    return filesIn(dir);
  }
}
