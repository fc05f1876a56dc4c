import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Setup } from '../config/setup.ts';
import { TOOLCHAINS } from '../sandbox/environment.ts';
import type { LeasedDir } from '../workspace/leased-dirs.ts';
import { pruneCopy, syncCopy } from './copy.ts';
import { contentDigest } from './digest.ts';
import { CacheEntries, type CacheEntry } from './entries.ts';
import { digestInputs } from './inputs.ts';
import { type LockOptions, withLock } from './lock.ts';
import {
  applyResult,
  canApply,
  type Folders,
  filesOf,
  type Manifest,
  moveBackToCopy,
  type Resumed,
  readManifest,
  saveResult,
  trackChanges,
} from './result.ts';

export interface SetupCacheOptions {
  dir: string;
  maxBytes: number;
  /** The machine's settings that affect the result of `setup`. They are part of every key. */
  machine: unknown;
  log: Logger;
}

/** The job settings that determine the result of `setup`, together with the content of the inputs. */
export interface Recipe {
  repo: string | undefined;
  command: string;
  env: Record<string, string>;
  inputs: string[];
}

interface RestoreOptions {
  resumed: Resumed | undefined;
  signal: AbortSignal;
}

/** A private copy of an entry, leased to one workspace. */
interface LeasedCopy {
  entry: CacheEntry;
  manifest: Manifest;
  leasedDir: LeasedDir;
  copy: string;
}

/** One machine's cached results of `setup`. docs/builds.md describes it. */
export class SetupCache {
  readonly #options: SetupCacheOptions;
  readonly #entries: CacheEntries;
  /** By the workspace's path. */
  readonly #leasedCopies = new Map<string, LeasedCopy>();

  constructor(options: SetupCacheOptions) {
    this.#options = options;
    this.#entries = new CacheEntries(options.dir);
  }

  /** Undefined if the inputs match no file. */
  async keyOf(recipe: Recipe, folders: Folders, skipped = new Set<string>()): Promise<string | undefined> {
    const { repo, command, env, inputs } = recipe;
    const content = await digestInputs(folders.workspace, inputs, skipped);
    const variables = Object.entries(env)
      .map((pair) => pair.join('='))
      .sort();
    return content && contentDigest([this.#options.machine, folders.isSandboxed, repo, command, variables, content]);
  }

  /** Whether a result for `key` can be applied to these folders without undoing anything in them. */
  async has(key: string, folders: Folders): Promise<boolean> {
    return (await this.#find(key, folders)) !== undefined;
  }

  /** Runs `work` while no other job on this machine does so for `key`. */
  withLock<T>(key: string, wait: LockOptions, work: () => Promise<T>): Promise<T | undefined> {
    return withLock(this.#options.dir, key, wait, work);
  }

  /**
   * Calls `run`, and caches what it does to the folders unless it returns a failure. The new files are moved into the
   * cache, so the folders are of no use afterwards.
   */
  async record(
    { key, recipe }: { key: string; recipe: Recipe },
    folders: Folders,
    run: () => Promise<string | undefined>,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const findChanges = await trackChanges(folders);
    const failure = await run();
    if (failure) return failure;

    try {
      const changes = await findChanges();
      // A resumed workspace has no `node_modules` yet, so the `package.json` files in there must not count as inputs.
      const written = changes.workspace.filter(({ kind }) => kind === 'write').map(({ path }) => path);
      const keyAfter = await this.keyOf(recipe, folders, new Set(written));
      await this.#entries.add(key, keyAfter ?? key, (path) => saveResult(path, changes, folders, signal));
    } catch (err) {
      signal.throwIfAborted();
      this.#options.log.warn({ err }, 'Could not cache the result of setup, so setup will run again');
    }
    await this.#entries.evict(this.#options.maxBytes);
    return undefined;
  }

  /** Applies a private copy of a cached result. Returns false, changing nothing, if no result can be applied. */
  async restore(key: string, folders: Folders, { resumed, signal }: RestoreOptions): Promise<boolean> {
    const found = await this.#find(key, folders, resumed);
    const leased = found && (await this.#leaseCopy(found, signal));
    if (!leased) return false;
    await this.#leasedCopies.get(folders.workspace)?.leasedDir.discard();
    this.#leasedCopies.set(folders.workspace, leased);
    await applyResult(leased.manifest, leased.copy, folders);
    return true;
  }

  /** Returns a workspace's copy to the pool, for another job to repair and reuse. All commands must have ended. */
  async release(workspace: string): Promise<void> {
    const leased = this.#leasedCopies.get(workspace);
    if (!leased) return;
    this.#leasedCopies.delete(workspace);
    try {
      await moveBackToCopy(leased.manifest, leased.copy, workspace);
      await pruneCopy(leased.leasedDir.path);
      await ((await this.#entries.markUsed(leased.entry)) ? leased.leasedDir.recycle() : leased.leasedDir.discard());
    } catch (err) {
      this.#options.log.warn({ err }, 'Could not return a copy of the setup result to the pool');
      await leased.leasedDir.discard();
    }
  }

  async sweep(unusedMs: number): Promise<void> {
    await this.#entries.removeUnused(unusedMs);
    await this.#entries.evict(this.#options.maxBytes);
  }

  async #find(
    key: string,
    folders: Folders,
    resumed?: Resumed,
  ): Promise<Pick<LeasedCopy, 'entry' | 'manifest'> | undefined> {
    for (const entry of await this.#entries.list()) {
      if (entry.key !== key && !(resumed && entry.keyAfter === key)) continue;
      const manifest = await readManifest(entry.path).catch((error: unknown) => this.#drop(entry, error));
      if (manifest && (await canApply(manifest, folders, resumed))) return { entry, manifest };
    }
    return undefined;
  }

  async #leaseCopy(
    { entry, manifest }: Pick<LeasedCopy, 'entry' | 'manifest'>,
    signal: AbortSignal,
  ): Promise<LeasedCopy | undefined> {
    const leasedDir = await this.#entries.claimCopy(entry);
    try {
      const copy = await syncCopy(filesOf(entry.path), leasedDir.path, signal);
      // A sweep may have started to remove the entry before the lease. If the entry still exists, the copy is complete.
      if (await this.#entries.markUsed(entry)) return { entry, manifest, leasedDir, copy };
    } catch (error) {
      if (!signal.aborted) await this.#drop(entry, error);
    }
    await leasedDir.discard();
    signal.throwIfAborted();
    return undefined;
  }

  async #drop(entry: CacheEntry, err: unknown): Promise<undefined> {
    this.#options.log.warn({ err }, 'Could not read or copy a cached result of setup, so setup will run again');
    await this.#entries.remove(entry);
    return undefined;
  }
}

/** This machine's cache, as the configuration describes it. */
export function setupCacheOf({ environment: { dataDir, variables }, config, log }: Setup): SetupCache {
  const { sandbox } = config;
  return new SetupCache({
    dir: join(dataDir, 'setup-cache'),
    maxBytes: config.max_setup_cache_megabytes * 2 ** 20,
    machine: [sandbox, ['PATH', ...TOOLCHAINS, ...sandbox.pass_env].map((name) => variables[name])],
    log,
  });
}
