import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SetupError } from '../../src/config/setup-error.ts';
import { lockDataDir } from '../../src/redis-server/lock.ts';
import { tempDir } from '../support/temp.ts';
import { isGone, startParent } from './support.ts';

async function startHolder(dataDir: string) {
  const holder = await startParent('lock', dataDir);
  const childPid = Number(holder.firstLine);
  onTestFinished(() => void process.kill(childPid));
  return { ...holder, childPid };
}

test('a second serve is told the directory, the holder and the fix, even through a symlink', async () => {
  const dataDir = tempDir();
  const alias = join(tempDir(), 'alias');
  symlinkSync(dataDir, alias);
  const holder = await startHolder(dataDir);

  const error = await lockDataDir(alias).catch((failure) => failure);

  expect(error).toBeInstanceOf(SetupError);
  for (const part of [alias, `pid ${holder.pid}`, 'SLUICE_DATA_DIR']) expect(error.message).toContain(part);
});

test('a frozen holder keeps the lock', async () => {
  const dataDir = tempDir();
  const holder = await startHolder(dataDir);
  process.kill(holder.pid, 'SIGSTOP');

  // On Linux, enough tries to fill the backlog of its socket.
  for (let tries = process.platform === 'linux' ? 520 : 1; tries > 0; tries--) {
    await expect(lockDataDir(dataDir)).rejects.toThrow(`pid ${holder.pid}`);
  }
});

test("after kill -9 exactly one of many starts wins, though the holder's child lives on", async () => {
  const dataDir = tempDir();
  const holder = await startHolder(dataDir);
  await holder.kill();

  const results = await Promise.allSettled(Array.from({ length: 20 }, () => lockDataDir(dataDir)));

  const winners = results.filter((result) => result.status === 'fulfilled');
  const refusals = results.filter((result) => result.status === 'rejected');
  expect(winners).toHaveLength(1);
  for (const { reason } of refusals) expect(reason.message).toContain(`pid ${process.pid}`);
  expect(isGone(holder.childPid)).toBe(false);
  expect(readdirSync(join(dataDir, 'run'))).toEqual(['serve.lock']);
  await winners[0]?.value.release();
});

test("a released lock can be taken, and releasing it twice leaves the next holder's alone", async () => {
  const dataDir = join(tempDir(), 'not', 'made', 'yet');
  const first = await lockDataDir(dataDir);
  await first.release();
  const second = await lockDataDir(dataDir);
  await first.release();

  await expect(lockDataDir(dataDir)).rejects.toThrow('already using');
  await second.release();
});

test('a data directory that cannot be made is a SetupError', async () => {
  const file = join(tempDir(), 'file');
  writeFileSync(file, '');

  const error = await lockDataDir(file).catch((failure) => failure);

  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(/ENOTDIR.*SLUICE_DATA_DIR/);
});
