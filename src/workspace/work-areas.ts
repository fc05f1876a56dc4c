import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { normaliseRepo } from './address.ts';
import { Converter } from './conversion/converter.ts';
import { ageMs, namesIn } from './files/disk.ts';
import type { OperatorEnv } from './git/environment.ts';
import type { Git } from './git/git.ts';
import { formatOf } from './git/git-dir.ts';
import { Mirror, tidyMirror } from './git/mirror.ts';
import { GitObjectStore } from './git/object-store.ts';
import { Remote } from './git/remote.ts';
import { type LeasedDir, LeasedDirs } from './leased-dirs.ts';
import { SharedWork } from './shared-work.ts';

/** A private folder with a store in it. While it is held, the mirror that the store borrows from is not swept. */
export interface WorkArea {
  slot: LeasedDir;
  store: GitObjectStore;
  converter: Converter;
}

export interface MirroredWorkArea extends WorkArea {
  mirror: Mirror;
}

/** Owns the folder on disk: `mirrors/`, and the `live/` and `pool/` of the slots. */
export class WorkAreas {
  readonly #mirrors: string;
  readonly #env: OperatorEnv;
  readonly #git: Git;
  readonly #slots: LeasedDirs;
  readonly #fetches = new SharedWork();

  constructor(dir: string, env: OperatorEnv, git: Git) {
    this.#mirrors = join(dir, 'mirrors');
    this.#env = env;
    this.#git = git;
    this.#slots = new LeasedDirs(dir);
  }

  async scratch(): Promise<WorkArea> {
    const slot = await this.#slots.create('scratch');
    const store = await GitObjectStore.create(this.#git, join(slot.path, 'control'), 'sha1');
    return { slot, store, converter: new Converter(store) };
  }

  /** Throws `BadTarget`. */
  normalise(repo: string): Promise<string> {
    return normaliseRepo(repo, this.#env);
  }

  /** `base` is a commit that the user chose. With `reuse`, the slot may hold the scrubbed files of an earlier workspace. */
  async mirrored(repo: string, base: string, reuse: boolean): Promise<MirroredWorkArea> {
    const format = formatOf(base);
    const key = createHash('sha256').update(`${format} ${repo}`).digest('hex').slice(0, 20);
    const slot = await (reuse ? this.#slots.claim(key) : this.#slots.create(key));
    try {
      const mirror = new Mirror(this.#git, join(this.#mirrors, key), new Remote(repo, this.#env), this.#fetches);
      await mirror.use(format, join(slot.path, 'mirror'));
      const store = await GitObjectStore.create(this.#git, join(slot.path, 'control'), format, mirror);
      return { slot, mirror, store, converter: new Converter(store, { mirror, base }) };
    } catch (error) {
      await slot.discard();
      throw error;
    }
  }

  /** Lends `use` a site for work that needs no files. */
  async visit<T>(repo: string, base: string, use: (area: MirroredWorkArea) => Promise<T>): Promise<T> {
    const area = await this.mirrored(repo, base, false);
    try {
      return await use(area);
    } finally {
      await area.slot.discard();
    }
  }

  async sweep(unusedMs: number): Promise<void> {
    await this.#slots.sweep(unusedMs);
    for (const key of await namesIn(this.#mirrors)) {
      const mirror = join(this.#mirrors, key);
      // A user takes a slot and then touches the mirror. Looking in the same order leaves the least room to miss one.
      if (!(await this.#slots.inUse(key)) && (await ageMs(mirror)) >= unusedMs) await this.#slots.dispose(mirror);
      else await tidyMirror(this.#git, mirror);
    }
  }
}
