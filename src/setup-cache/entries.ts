import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { ageMs, namesIn, touch, tryRename } from '../workspace/files/disk.ts';
import { type LeasedDir, LeasedDirs } from '../workspace/leased-dirs.ts';

/** An entry counts as at least this large, which also limits how many there are. */
const MIN_BYTES = 2 ** 20;
/** An entry is kept for this long after its last use, so that the jobs which waited for it can claim it. */
const GRACE_MS = 10_000;

/** A cached result. Its folder's name holds these fields, so a lookup reads no file, and it never changes. */
export interface CacheEntry {
  path: string;
  key: string;
  /** The workspace's key after `setup` ran. It differs from `key` if `setup` rewrites one of its own inputs. */
  keyAfter: string;
  id: string;
  bytes: number;
}

/** The cache's folder: `entries/`, and the copies of them in `live/` and `pool/`. Any number of processes may share it. */
export class CacheEntries {
  readonly #entries: string;
  readonly #pool: string;
  readonly #leasedDirs: LeasedDirs;

  constructor(dir: string) {
    this.#entries = join(dir, 'entries');
    this.#pool = join(dir, 'pool');
    this.#leasedDirs = new LeasedDirs(dir);
  }

  async list(): Promise<CacheEntry[]> {
    return (await namesIn(this.#entries)).flatMap((name) => {
      const [key, keyAfter, id, bytes] = name.split('-');
      return key && keyAfter && id && bytes
        ? { path: join(this.#entries, name), key, keyAfter, id, bytes: Number(bytes) }
        : [];
    });
  }

  /** Adds an entry atomically. `write` must fill the given folder and return its size in bytes. */
  async add(key: string, keyAfter: string, write: (path: string) => Promise<number>): Promise<void> {
    const leasedDir = await this.#leasedDirs.create('new');
    try {
      const staging = join(leasedDir.path, 'entry');
      const bytes = await write(staging);
      await tryRename(staging, join(this.#entries, [key, keyAfter, randomBytes(8).toString('hex'), bytes].join('-')));
    } finally {
      await leasedDir.discard();
    }
  }

  /**
   * Leases a folder for a copy of the entry. It may hold an earlier copy. The lease keeps the entry from being evicted.
   */
  claimCopy({ id }: CacheEntry): Promise<LeasedDir> {
    return this.#leasedDirs.claim(id);
  }

  /** False if the entry is gone. */
  markUsed({ path }: CacheEntry): Promise<boolean> {
    return touch(path);
  }

  async remove({ path, id }: CacheEntry): Promise<void> {
    await this.#leasedDirs.dispose(path);
    await this.#leasedDirs.dispose(join(this.#pool, id));
  }

  /** Removes what dead workers left, and whatever has not been used for `unusedMs`. */
  async removeUnused(unusedMs: number): Promise<void> {
    await this.#leasedDirs.sweep(unusedMs);
    // List the copies first, so that the copy of a new entry is never mistaken for an orphan.
    const pooled = await namesIn(this.#pool);
    const entries = await this.list();
    const ids = new Set(entries.map(({ id }) => id));
    for (const id of pooled) if (!ids.has(id)) await this.#leasedDirs.dispose(join(this.#pool, id));
    for (const entry of entries) {
      if ((await ageMs(entry.path)) >= unusedMs && !(await this.#isInUse(entry))) await this.remove(entry);
    }
  }

  /** Keeps the most recently used entries, and their spare copies, that fit in `maxBytes`, and those that are in use. */
  async evict(maxBytes: number): Promise<void> {
    const entries = await Promise.all(
      (await this.list()).map(async (entry) => ({ entry, age: await ageMs(entry.path) })),
    );
    let free = maxBytes;
    for (const { entry } of entries.sort((a, b) => a.age - b.age)) {
      const bytes = Math.max(entry.bytes, MIN_BYTES);
      if (bytes > free && !(await this.#isInUse(entry))) {
        await this.remove(entry);
        continue;
      }
      // An entry larger than the whole cache is evicted after its last job, and must not evict the others meanwhile.
      if (bytes <= maxBytes) free -= bytes;
      for (const name of await namesIn(join(this.#pool, entry.id))) {
        if (bytes <= free) free -= bytes;
        else await this.#leasedDirs.dispose(join(this.#pool, entry.id, name));
      }
    }
  }

  async #isInUse({ id, path }: CacheEntry): Promise<boolean> {
    return (await this.#leasedDirs.inUse(id)) || (await ageMs(path)) < GRACE_MS;
  }
}
