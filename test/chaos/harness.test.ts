import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { FAULTS } from '../../bench/chaos/faults.ts';
import { planFaults } from '../../bench/chaos/injector.ts';
import { leakedFolders, leakedHolds, leakedKeys, leakedProcesses, searchFolder } from '../../bench/chaos/leftovers.ts';
import { startProxy } from '../../bench/chaos/proxy.ts';
import { Repository } from '../../bench/chaos/repository.ts';
import { startProcess } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { tempDir } from '../support/temp.ts';

test('a seed fixes the faults, and every kind is included', () => {
  const kinds = Object.keys(FAULTS);
  expect(planFaults(7, 100, kinds)).toEqual(planFaults(7, 100, kinds));
  expect(planFaults(7, 100, kinds)).not.toEqual(planFaults(8, 100, kinds));
  expect(planFaults(7, kinds.length, kinds).sort()).toEqual(kinds.sort());
});

test('the proxy delivers a write and drops its reply', async () => {
  const { socket, client } = await startRedis();
  const proxy = await startProxy({ path: socket });
  const sender = new Redis(`redis://${proxy.address}`, { retryStrategy: () => null });
  onTestFinished(() => sender.disconnect());

  const dropped = proxy.dropReply(/incr/);
  await expect(sender.incr('writes')).rejects.toThrow('Connection is closed');

  expect([await dropped, await client.get('writes')]).toEqual([':1\r\n', '1']);
});

test.runIf(process.platform === 'linux')('a process is found by its environment alone', async () => {
  const home = tempDir();
  const { pid } = startProcess('sleep', ['60'], { cwd: '/', env: { HOME: home } });
  await expect.poll(() => leakedProcesses(home, [])).toEqual([`${pid} sleep 60 `]);
  expect(leakedProcesses(home, [pid])).toEqual([]);
});

test('a workspace, a lock, reserved budget and an upper-case key are found', async () => {
  const [dir, { client }] = [tempDir(), await startRedis()];
  const slot = join(dir, 'git', 'live', 'slot');
  mkdirSync(slot, { recursive: true });
  writeFileSync(join(slot, 'log'), 'KEY=SK-MADE-UP');
  await client.hset('sluice:locks', 'database', 'job_a');
  await client.hset('sluice:day:today', 'held_tokens', 5);
  await client.expire('sluice:day:today', 600);
  await client.set('sluice:format', 1);

  expect(await leakedFolders([dir])).toEqual([slot]);
  expect(searchFolder(dir, 'sk-made-up')).toMatchObject([{ isFound: true }]);
  expect(await leakedHolds(client)).toEqual(['sluice:locks', 'sluice:day:today']);
  expect(await leakedKeys(client)).toEqual(['sluice:locks']);
});

test('a repository reports a branch’s new commits, and any other change', () => {
  const repository = new Repository(tempDir());
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], {
      cwd: repository.path,
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
    });
  git('branch', 'result');
  expect(repository.describe(['result'])).toBe(repository.initialState);
  expect(repository.describe([])).not.toBe(repository.initialState);

  git('switch', 'result');
  writeFileSync(join(repository.path, 'README.md'), 'Other\n');
  git('commit', '-m', 'Work\n\nSluice-Job: job_a', 'README.md');

  expect(repository.commitsOn('result')).toMatchObject([
    { jobId: 'job_a', files: ['README.md'], added: ['Other'], removed: ['Notes'] },
  ]);
  expect(repository.describe(['result'])).not.toBe(repository.initialState);
});
