import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { awaitMutex } from '../redis-server/mutex.ts';
import { socketFolder } from '../redis-server/sockets.ts';
import { ignoring } from '../workspace/files/disk.ts';

export interface LockOptions {
  /** The longest wait for one holder. A holder that takes longer is assumed to be frozen. */
  holderTimeoutMs: number;
  signal: AbortSignal;
}

/**
 * Runs `work` while no other job on this machine runs work under the same name. The kernel frees the lock if its holder
 * dies. Returns undefined, without running `work`, if a holder times out.
 */
export async function withLock<T>(
  dir: string,
  name: string,
  { holderTimeoutMs, signal }: LockOptions,
  work: () => Promise<T>,
): Promise<T | undefined> {
  const folder = socketFolder(dir);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), holderTimeoutMs);
  const mutex = await awaitMutex(folder, name, {
    signal: AbortSignal.any([signal, timeout.signal]),
    whileHeld: () => void timer.refresh(),
  }).finally(() => clearTimeout(timer));
  try {
    signal.throwIfAborted();
    return mutex && (await work());
  } finally {
    await mutex?.release();
    await rmdir(join(folder, name)).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'));
  }
}
