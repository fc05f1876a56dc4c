import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MODES, sleeper } from '../sandbox/support.ts';
import { startInProcess, startSluice } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, runAll, simulateTasks, submit, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { supervised } from './support.ts';

const PATIENTLY = { timeout: 60_000 };

test.each(MODES)('cancelling, a timeout and a crash each end detached processes, with the sandbox %s', async (mode) => {
  const [cancelled, late, orphaned] = [sleeper(), sleeper(), sleeper()];
  const detach = ({ command }) => bash(`(setsid ${command} > /dev/null 2>&1 &); ${command}`);
  const provider = await simulateTasks({
    cancelled: [detach(cancelled)],
    late: [detach(late)],
    orphaned: [detach(orphaned)],
  });
  const sluice = await startSluice(provider, { config: { sandbox: { mode } } });
  const jobs = await submit(sluice, { cancelled: {}, late: { timeout_seconds: 2, max_attempts: 1 }, orphaned: {} });
  await until('the commands to start', () => cancelled.alive() === 2 && orphaned.alive() === 2);

  await sluice.ok('POST', `/v1/jobs/${jobs.cancelled.id}/cancel`);
  await expect.poll(cancelled.alive, PATIENTLY).toBe(0);

  expect(await sluice.ended(jobs.late)).toMatchObject(deadWith('timeout'));
  expect(late.alive()).toBe(0);

  // Paused, so that the job does not start its command again.
  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  process.kill(await supervised(sluice, 0), 'SIGKILL');
  await expect.poll(orphaned.alive, PATIENTLY).toBe(0);
});

test('after the retention time only dead jobs are left, in Redis or on disk', async () => {
  const provider = await simulateTasks({ others: [write('a.txt', 'a')] }, { faults: { cancelled: { 1: ['hang'] } } });
  const sluice = await startInProcess(provider, { config: { retention_days: 2 / 86_400 } });
  const { client } = sluice.redis;
  const repo = makeRepo();
  const { dead } = await runAll(sluice, { dead: { repo: repo.path, max_turns: 1 } });
  await sluice.batch({ repo: repo.path, jobs: [{ prompt: 'TASK:a' }, { prompt: 'TASK:b' }] });
  const { cancelled } = await submit(sluice, { cancelled: { repo: repo.path }, scratch: {} });
  await provider.waitForCall('cancelled', 1);
  await sluice.ok('POST', `/v1/jobs/${cancelled.id}/cancel`);

  /** The ids of jobs and batches in any key or value, bar BullMQ's own log, which has a fixed length. */
  async function idsInRedis() {
    const readers = {
      hash: ['hgetall'],
      set: ['smembers'],
      zset: ['zrange', 0, -1],
      list: ['lrange', 0, -1],
      stream: ['xrange', '-', '+'],
    };
    const found = [];
    for (const key of await client.keys('*')) {
      const [command, ...range] = readers[await client.type(key)] ?? ['get'];
      if (key !== 'sluice:bull:jobs:events') found.push(key, await client[command](key, ...range));
    }
    return [...new Set(JSON.stringify(found).match(/(job|batch)_[a-z0-9]{12,}/gi))];
  }
  const onDisk = () =>
    ['git', 'shells'].flatMap((folder) =>
      readdirSync(join(sluice.dataDir, folder), { recursive: true, withFileTypes: true })
        .filter((entry) => !entry.isDirectory())
        .map((entry) => join(entry.parentPath, entry.name)),
    );

  await expect.poll(idsInRedis, PATIENTLY).toEqual([dead.id]);
  await expect.poll(onDisk, PATIENTLY).toEqual([]);
  expect((await sluice.request('GET', `/v1/jobs/${dead.id}/diff`)).body).toContain('a.txt');
});
