import { readdir } from 'node:fs/promises';
import { expect, test, vi } from 'vitest';
import { withLock } from '../../src/setup-cache/lock.ts';
import { tempDir } from '../support/temp.ts';

// The file system is real. The spy only delays one call, to make the race certain.
vi.mock('node:fs/promises', { spy: true });

test('a waiter gets the lock if the holder removes its folder just before the waiter lists it', async () => {
  const dir = tempDir();
  const options = { holderTimeoutMs: 60_000, signal: new AbortController().signal };
  let holder;
  const release = await new Promise((acquired) => {
    holder = withLock(dir, 'key', options, () => new Promise((done) => acquired(done)));
  });
  vi.mocked(readdir).mockImplementationOnce(async (path) => {
    release();
    await holder;
    return readdir(path);
  });
  expect(await withLock(dir, 'key', options, () => Promise.resolve('ran'))).toBe('ran');
});
