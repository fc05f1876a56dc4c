import { hash } from 'node:crypto';
import { join } from 'node:path';
import { Converter } from './conversion/converter.ts';
import { ageMs, namesIn } from './files/disk.ts';
import type { Committer } from './git/committer.ts';
import type { OperatorEnv } from './git/environment.ts';
import type { Git } from './git/git.ts';
import { formatOf } from './git/git-dir.ts';
import { Mirror, maintainMirror, type SharedByMirrors } from './git/mirror.ts';
import { GitObjectStore } from './git/object-store.ts';
import { Remote } from './git/remote.ts';
import { type LeasedDir, LeasedDirs } from './leased-dirs.ts';
import { normaliseRepo } from './repo-address.ts';
import { SingleFlight } from './single-flight.ts';

/**
 * A leased folder with a private git dir in it. The lease also keeps the sweep from removing the mirror that it uses.
 */
export interface WorkArea {
  leasedDir: LeasedDir;
  objects: GitObjectStore;
  converter: Converter;
}

export interface MirroredWorkArea extends WorkArea {
  mirror: Mirror;
}

/** Manages `mirrors/`, and the leased folders in `live/` and `pool/`. */
export class WorkAreas {
  readonly #mirrors: string;
  readonly #env: OperatorEnv;
  readonly #git: Git;
  readonly #committer: Committer;
  readonly #leasedDirs: LeasedDirs;
  readonly #shared: SharedByMirrors = { fetches: new SingleFlight(), readers: new Map() };

  constructor(dir: string, env: OperatorEnv, git: Git, committer: Committer) {
    this.#mirrors = join(dir, 'mirrors');
    this.#env = env;
    this.#git = git;
    this.#committer = committer;
    this.#leasedDirs = new LeasedDirs(dir);
  }

  async scratch(): Promise<WorkArea> {
    const leasedDir = await this.#leasedDirs.create('scratch');
    const objects = await GitObjectStore.create(this.#git, join(leasedDir.path, 'control'), 'sha1');
    return { leasedDir: closingFirst(objects, leasedDir), objects, converter: new Converter(objects) };
  }

  /** Throws `InvalidTarget`. */
  normalise(repo: string): Promise<string> {
    return normaliseRepo(repo, this.#env);
  }

  /**
   * `base` must be a commit that the user chose. With `reuse`, the folder may hold unmodified files of an earlier
   * workspace.
   */
  async mirrored(repo: string, base: string, reuse: boolean): Promise<MirroredWorkArea> {
    const format = formatOf(base);
    const key = hash('sha256', `${format} ${repo}`).slice(0, 20);
    const leasedDir = await (reuse ? this.#leasedDirs.claim(key) : this.#leasedDirs.create(key));
    try {
      const mirror = new Mirror(this.#git, join(this.#mirrors, key), new Remote(repo, this.#env), this.#shared);
      await mirror.open(format, join(leasedDir.path, 'mirror'));
      const objects = await GitObjectStore.create(
        this.#git,
        join(leasedDir.path, 'control'),
        format,
        mirror,
        this.#committer,
      );
      const converter = new Converter(objects, { mirror, base });
      return { leasedDir: closingFirst(objects, leasedDir), mirror, objects, converter };
    } catch (error) {
      await leasedDir.discard();
      throw error;
    }
  }

  /** Calls `use` with a temporary work area, for operations that need no checkout. */
  async withMirrored<T>(repo: string, base: string, use: (area: MirroredWorkArea) => Promise<T>): Promise<T> {
    const area = await this.mirrored(repo, base, false);
    try {
      return await use(area);
    } finally {
      await area.leasedDir.discard();
    }
  }

  async sweep(unusedMs: number): Promise<void> {
    await this.#leasedDirs.sweep(unusedMs);
    for (const key of await namesIn(this.#mirrors)) {
      const mirror = join(this.#mirrors, key);
      // `mirrored` takes a lease and then touches the mirror. Checking in the same order keeps the race window small.
      if (!(await this.#leasedDirs.inUse(key)) && (await ageMs(mirror)) >= unusedMs)
        await this.#leasedDirs.dispose(mirror);
      else await maintainMirror(this.#git, mirror);
    }
  }
}

/** Returns a lease that closes `objects` before it releases the folder, so that no process outlives its work area. */
function closingFirst(objects: GitObjectStore, leasedDir: LeasedDir): LeasedDir {
  return {
    path: leasedDir.path,
    recycle: () => objects.close().then(() => leasedDir.recycle()),
    discard: () => objects.close().then(() => leasedDir.discard()),
  };
}
