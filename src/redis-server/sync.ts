// Sluice runs Redis with `appendfsync no` and calls fsync itself. With `everysec`, a slow fsync makes Redis delay its
// writes for up to 2 s while it keeps replying, and a kill loses those writes. With `no`, it writes before it replies.
import { open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { hasCode } from './errors.ts';

/** A power cut can lose about this much. */
const SYNC_INTERVAL_MS = 1000;

/** Syncs the append-only files under `dir` as they grow, until `signal` is aborted. */
export async function keepSynced(dir: string, log: Logger, signal: AbortSignal): Promise<void> {
  let synced = new Map<string, number>();

  async function syncAll(): Promise<void> {
    const sizes = new Map<string, number>();
    for (const name of await readdir(dir, { recursive: true })) {
      // Redis syncs the temporary file of a rewrite itself, before it renames it.
      if (!/(^|\/)appendonly[^/]*\.aof$/.test(name)) continue;
      const { size } = await stat(join(dir, name));
      if (size !== synced.get(name)) await sync(join(dir, name));
      sizes.set(name, size);
    }
    synced = sizes;
  }

  while (await sleep(SYNC_INTERVAL_MS, true, { signal, ref: false }).catch(() => false)) {
    await syncAll().catch((err: unknown) => {
      // A rewrite removes the files that it replaces.
      if (!hasCode(err, 'ENOENT')) log.error({ err }, 'Could not sync the embedded Redis’s data to disk');
    });
  }
}

async function sync(path: string): Promise<void> {
  const file = await open(path, 'r+');
  await file.datasync().finally(() => file.close());
}
