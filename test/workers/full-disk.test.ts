import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, latch, runAll, simulateTasks, submit, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { barrier, NO_SANDBOX } from './support.ts';

const MEGABYTES = 32;
const OWN_MOUNTS = ['--map-root-user', '--mount'];
const canMount = spawnSync('unshare', [...OWN_MOUNTS, 'true']).status === 0;

/** A worker whose data directory is a small tmpfs, in a mount namespace that ends with it. */
async function startCrampedWorker(sluice) {
  const dir = tempDir();
  const mount = `mount -t tmpfs -o size=${MEGABYTES}m test "$SLUICE_DATA_DIR" && exec "$@"`;
  const worker = await sluice.worker({ SLUICE_DATA_DIR: dir }, ['unshare', ...OWN_MOUNTS, 'sh', '-c', mount, 'sh']);
  const inside = (name) => join(`/proc/${worker.pid}/root`, dir, name);
  return {
    inside,
    async fill(spareBytes = 0) {
      expect(() => writeFileSync(inside('ballast'), Buffer.alloc(MEGABYTES * 2 ** 20))).toThrow('ENOSPC');
      truncateSync(inside('ballast'), statSync(inside('ballast')).size - spareBytes);
      await until('the worker to notice', () => /takes no jobs/.test(worker.stdout() + worker.stderr()));
    },
    empty: () => rmSync(inside('ballast')),
  };
}

describe.runIf(canMount)('on a full disk', () => {
  const config = { ...NO_SANDBOX, defaults: { max_attempts: 1 } };

  test('jobs wait with their attempts unspent, and go on when space is freed', async () => {
    const reply = latch();
    const provider = await simulateTasks({ midway: [write('a.txt', 'a'), reply.holding(write('b.txt', 'b'))] });
    const sluice = await startInProcess(provider, { workers: 0, config });
    const [worker, repo] = [await startCrampedWorker(sluice), makeRepo()];
    const { midway } = await submit(sluice, { midway: { repo: repo.path } });
    await provider.waitForCall('midway', 1);

    await worker.fill();
    const { later } = await submit(sluice, { later: { repo: repo.path } });
    reply.open();

    expect(await sluice.when(midway, ({ state }) => state !== 'running')).toMatchObject({ state: 'queued', turns: 2 });
    expect(readdirSync(worker.inside('shells'))).toEqual([]);
    worker.empty();
    for (const job of [midway, later])
      expect(await sluice.ended(job)).toMatchObject({ state: 'succeeded', errors: [] });
    expect(repo.read(midway.branch, 'b.txt')).toBe('b');
    expect(provider.ledger().paidTwice).toBe(0);
  });

  test('final_verify blames no job', async () => {
    const check = barrier();
    const provider = await simulateTasks({ others: [write('a.txt', 'a')] });
    const sluice = await startInProcess(provider, { workers: 0, config });
    const worker = await startCrampedWorker(sluice);
    // Only with the job's work does it need more space than a checkout.
    const final_verify = `${check.command}; test ! -e a.txt || head -c 4000000 /dev/zero > build`;
    const batch = await sluice.batch({ repo: makeRepo().path, final_verify, jobs: [{ prompt: 'TASK:a' }] });
    await check.reached();

    await worker.fill(2_000_000);
    check.open();
    await until(
      'the check to stop',
      async () => (await sluice.redis.client.zcard('sluice:index:system:running')) === 0,
    );
    worker.empty();

    expect(await sluice.ended(batch)).toMatchObject({ state: 'succeeded' });
    expect(await sluice.jobsOf(batch)).toMatchObject([{ errors: [] }]);
  });

  test('a job that fills it alone is not excused', async () => {
    const provider = await simulateTasks({ glutton: [bash('cat /dev/zero > zeros')] });
    const sluice = await startInProcess(provider, { workers: 0, config });
    await startCrampedWorker(sluice);

    const { glutton } = await runAll(sluice, { glutton: {} });

    expect(glutton).toMatchObject(deadWith('runner_failed'));
    expect(glutton.last_error.message).toMatch(/No space left|ENOSPC/);
  });
});
