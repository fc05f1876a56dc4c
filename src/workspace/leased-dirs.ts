import { createHash, randomBytes } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { removeTree } from '../process/remove-tree.ts';
import { ageMs, namesIn, touch, tryRename } from './files/disk.ts';

/**
 * The most recycled folders kept for each key. Each takes a whole checkout of disk space, but saves a job from making
 * one.
 */
const POOL_SIZE = 8;
const HEARTBEAT_MS = 60_000;
/** Expires a lease whose process id cannot be trusted, because it was reused or belongs to another container. */
const LEASE_EXPIRY_MS = 24 * 3_600_000;

/** A folder that this process alone uses. */
export interface LeasedDir {
  readonly path: string;
  /** Leaves the folder for the next `claim` of its key, or removes it if the pool is full. */
  recycle(): Promise<void>;
  discard(): Promise<void>;
}

/** Leases folders to processes. No lock is needed: a folder's name identifies its owner, and a rename transfers it. */
export class LeasedDirs {
  readonly #live: string;
  readonly #pool: string;
  readonly #host = hostId();

  constructor(dir: string) {
    this.#live = join(dir, 'live');
    this.#pool = join(dir, 'pool');
  }

  /** Leases a new, empty folder. `key` names the mirror or cache entry that it depends on. */
  async create(key: string): Promise<LeasedDir> {
    const path = this.#newPath(key);
    await mkdir(path, { recursive: true, mode: 0o700 });
    return this.#lease(key, path);
  }

  /** Leases a recycled folder if there is one, or else an empty one. */
  async claim(key: string): Promise<LeasedDir> {
    const path = this.#newPath(key);
    for (const name of await namesIn(join(this.#pool, key))) {
      const pooled = join(this.#pool, key, name);
      // Touch it before the rename, so that a sweep does not treat the new lease as expired.
      if ((await touch(pooled)) && (await tryRename(pooled, path))) return this.#lease(key, path);
    }
    return this.create(key);
  }

  async inUse(key: string): Promise<boolean> {
    return (await namesIn(this.#live)).some((name) => name.startsWith(`${key}-`));
  }

  /** Removes a shared folder atomically, so that other processes never see part of it. */
  async dispose(path: string): Promise<void> {
    const taken = this.#newPath('trash');
    if (await tryRename(path, taken)) await removeTree(taken);
  }

  async sweep(unusedMs: number): Promise<void> {
    for (const name of await namesIn(this.#live)) {
      const path = join(this.#live, name);
      const [, host, pid] = name.split('-');
      if ((host === this.#host && !isRunning(Number(pid))) || (await ageMs(path)) > LEASE_EXPIRY_MS)
        await this.dispose(path);
    }
    for (const key of await namesIn(this.#pool)) {
      const pool = join(this.#pool, key);
      if ((await ageMs(pool)) >= unusedMs) await this.dispose(pool);
    }
  }

  #newPath(key: string): string {
    return join(this.#live, `${key}-${this.#host}-${process.pid}-${randomBytes(6).toString('hex')}`);
  }

  #lease(key: string, path: string): LeasedDir {
    const heartbeat = setInterval(() => void touch(path).catch(() => false), HEARTBEAT_MS).unref();
    return {
      path,
      discard: () => {
        clearInterval(heartbeat);
        return removeTree(path);
      },
      recycle: async () => {
        clearInterval(heartbeat);
        for (let index = 0; index < POOL_SIZE; index++) {
          if (await tryRename(path, join(this.#pool, key, String(index)))) return;
        }
        await removeTree(path);
      },
    };
  }
}

/** Identifies a PID namespace. The host name is not enough, because containers may share it and the folder. */
function hostId(): string {
  const hash = createHash('sha256').update(hostname());
  try {
    hash.update(readlinkSync('/proc/self/ns/pid'));
  } catch {
    // Without /proc there is no namespace to tell apart.
  }
  return hash.digest('hex').slice(0, 8);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
