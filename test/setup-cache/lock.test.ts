import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withLock } from '../../src/setup-cache/lock.ts';
import { tempDir } from '../support/temp.ts';

test('a waiter gets the lock if the holder removes its folder just before the waiter lists it', async () => {
  const dir = tempDir();
  const options = { holderTimeoutMs: 60_000, signal: new AbortController().signal };
  let holder;
  const release = await new Promise((acquired) => {
    holder = withLock(dir, 'key', options, () => new Promise((done) => acquired(done)));
  });
  // The file system is real. The spy only delays one call, to make the race certain. `vi.mock` would miss a module
  // that an earlier test file has loaded.
  const spy = vi.spyOn(fs, 'readdir').mockImplementationOnce(async (path) => {
    release();
    await holder;
    return fs.readdir(path);
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  expect(await withLock(dir, 'key', options, () => Promise.resolve('ran'))).toBe('ran');
});
