import { randomUUID } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { GitError } from '../errors.ts';
import { ageMs, ignoring, namesIn, touch, tryRename } from '../files/disk.ts';
import type { SingleFlight } from '../single-flight.ts';
import type { Git } from './git.ts';
import { createGitDir, type ObjectFormat } from './git-dir.ts';
import { ObjectReader } from './object-reader.ts';
import type { Alternate } from './object-store.ts';
import { PartialCloneCopier } from './partial-clone.ts';
import type { Remote } from './remote.ts';

/**
 * Markers tell a server which commits need not be sent. Too many slow every fetch; with too few, history is sent again.
 */
const KEPT_MARKERS = 32;
/** Git holds `shallow.lock` only while it writes a few lines, so an older one belongs to a process that was killed. */
const STALE_LOCK_MS = 5000;
const FETCH_TRIES = 8;
/** Above these counts, object lookups cost more than a repack. */
const MAX_PACKS = 20;
const MAX_LOOSE_OBJECTS_PER_FOLDER = 8;
/** Smaller packs are unpacked, as in `git fetch`, because many small packs slow every lookup. */
const MIN_OBJECTS_PER_PACK = 100;
const OBJECT_COUNT_OFFSET = 8;
const ABANDONED_MS = 24 * 3_600_000;

/** What all of a process's uses of mirrors have in common. */
export interface SharedByMirrors {
  fetches: SingleFlight;
  /** By the mirror's folder. */
  readers: Map<string, ObjectReader>;
}

/**
 * This machine's copy of a repository's objects, which workspaces use as a git alternate. Processes share it without a
 * lock, because objects are never pruned and commits are fetched by id. Its only refs are markers: each is named after
 * a commit, and is written once all of that commit's objects are present.
 */
export class Mirror implements Alternate {
  readonly objectsDir: string;
  readonly shallow: string;
  /** The Git LFS storage. For a local repository, this is a symlink to that repository's storage. */
  readonly lfs: string;
  readonly remote: Remote;
  readonly reader: ObjectReader;
  readonly #dir: string;
  readonly #git: Git;
  readonly #markers: string;
  readonly #fetches: SingleFlight;

  constructor(git: Git, dir: string, remote: Remote, { fetches, readers }: SharedByMirrors) {
    this.objectsDir = join(dir, 'objects');
    this.shallow = join(dir, 'shallow');
    this.lfs = join(dir, 'lfs');
    this.remote = remote;
    this.#dir = dir;
    this.#git = git.with({ GIT_DIR: dir });
    this.#markers = join(dir, 'refs/heads');
    this.#fetches = fetches;
    this.reader = readers.get(dir) ?? new ObjectReader(this.#git, { gitDir: dir });
    readers.set(dir, this.reader);
  }

  /** The folders that an agent's own git must be able to read. */
  get objectDirs(): string[] {
    return [this.objectsDir, join(this.lfs, 'objects')];
  }

  /** Records a use of the mirror. The first use creates it in `tempDir` and renames it into place atomically. */
  async open(format: ObjectFormat, tempDir: string): Promise<void> {
    if (await touch(this.#dir)) return;
    createGitDir(tempDir, { format, config: { 'core.bare': 'true', 'core.fsync': 'objects', 'gc.auto': '0' } });
    if (!(await tryRename(tempDir, this.#dir))) await rm(tempDir, { recursive: true });
  }

  /** Fetches and returns the branch's current tip. Undefined if the branch does not exist. */
  async tip(branch: string, signal?: AbortSignal): Promise<string | undefined> {
    const tip = await this.remote.tip(branch, signal);
    if (tip) await this.fetch(tip, signal);
    return tip;
  }

  /** True if `commit` is known to be here, with its history and its files. */
  has(commit: string): Promise<boolean> {
    return touch(join(this.#markers, commit));
  }

  async fetch(commit: string, signal?: AbortSignal): Promise<void> {
    if (await this.has(commit)) return;
    await this.#fetches.join(join(this.#dir, commit), (shared) => this.#fetchAndMark(commit, shared), signal);
  }

  /**
   * Fetches and returns the tags, by ref. If the repository is unreachable, returns those of the last successful fetch.
   * A caller that has just listed the tags passes that `listing`.
   */
  async tags(signal?: AbortSignal, listing?: string): Promise<Map<string, string>> {
    const file = join(this.#dir, 'tags');
    const read = async () => (await readFile(file, 'latin1').catch(ignoring('ENOENT'))) ?? '';
    const update = async (shared: AbortSignal) => {
      const [listed, known] = await Promise.all([listing ?? this.remote.listTags(shared), read()]);
      if (listed === known) return;
      const knownIds = new Set(parseTags(known).values());
      const ids = [...new Set(parseTags(listed).values())].filter((id) => !knownIds.has(id));
      if (ids.length > 0) await this.#download(ids, shared);
      await this.#replace(file, listed);
    };
    await this.#fetches.join(file, update, signal).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
    });
    return parseTags(await read());
  }

  async fetchBranchesAndTags(signal: AbortSignal): Promise<void> {
    const { ids } = await this.remote.list(signal);
    const tips = [...ids].filter(([ref]) => /^(HEAD$|refs\/(heads|tags)\/)/.test(ref)).map(([, id]) => id);
    if (tips.length > 0) await this.#download(tips, signal);
  }

  /** Imports a commit from a thin pack against `parent`, so that it need not be fetched after the push. */
  async add(parent: string, pack: Buffer): Promise<void> {
    await this.fetch(parent);
    const isSmall = pack.readUInt32BE(OBJECT_COUNT_OFFSET) < MIN_OBJECTS_PER_PACK;
    await this.#git.bytes(isSmall ? ['unpack-objects', '-q'] : ['index-pack', '--stdin', '--fix-thin'], {
      input: pack,
    });
  }

  /** Records that the repository has `commit`, and that every object reachable from it is in the mirror. */
  async markComplete(commit: string): Promise<void> {
    await this.#replace(join(this.#markers, commit), `${commit}\n`);
    await this.#pruneMarkers();
  }

  async #replace(path: string, content: string): Promise<void> {
    const temp = join(this.objectsDir, `tmp_file_${randomUUID()}`);
    await writeFile(temp, content, { encoding: 'latin1', flush: true });
    await rename(temp, path);
  }

  /** Undefined unless the repository is a partial clone. */
  async #copier(signal: AbortSignal): Promise<PartialCloneCopier | undefined> {
    const { localGit } = this.remote;
    const config = localGit && (await this.remote.config());
    if (!localGit || !config?.gitDir || !config.isPartialClone) return undefined;
    return new PartialCloneCopier({ git: localGit, dir: config.gitDir }, { git: this.#git, dir: this.#dir }, signal);
  }

  async #fetchAndMark(commit: string, signal: AbortSignal): Promise<void> {
    try {
      await this.#download([commit], signal);
    } catch (error) {
      // Some servers refuse to send a commit that no ref points to. It may be an ancestor of a branch or tag.
      if (!(error instanceof GitError && /unadvertised object|not our ref/.test(error.message))) throw error;
      await this.fetchBranchesAndTags(signal);
      await this.#download([commit], signal).catch(() => {
        signal.throwIfAborted();
        throw new GitError(
          `${this.remote.repo} does not have the commit ${commit}. Restore the commit, or start the job again from scratch.`,
        );
      });
    }
    await (await this.#copier(signal))?.copyFiles(commit);
    await this.markComplete(commit);
  }

  async #download(ids: string[], signal: AbortSignal): Promise<void> {
    const copier = await this.#copier(signal);
    if (copier) return copier.copyHistory(ids, await namesIn(this.#markers));

    const lock = `${this.shallow}.lock`;
    for (let tries = 1; ; tries++) {
      const { code, errorText } = await this.remote.fetch(this.#dir, ids, signal);
      if (code === 0) return;
      if (tries === FETCH_TRIES || !/shallow\.lock|shallow file has changed/.test(errorText)) {
        throw new GitError(`Could not fetch from ${this.remote.repo}: ${errorText}`);
      }
      if ((await ageMs(lock)) > STALE_LOCK_MS) await rm(lock, { force: true });
      else await sleep(50 * 2 ** tries, undefined, { signal });
    }
  }

  async #pruneMarkers(): Promise<void> {
    const paths = (await namesIn(this.#markers)).map((name) => join(this.#markers, name));
    if (paths.length <= 2 * KEPT_MARKERS) return;
    const markers = await Promise.all(paths.map(async (path) => ({ path, age: await ageMs(path) })));
    const old = markers.sort((a, b) => a.age - b.age).slice(KEPT_MARKERS);
    await Promise.all(old.map(({ path }) => rm(path, { force: true })));
  }
}

const parseTags = (listing: string): Map<string, string> =>
  new Map(Array.from(listing.matchAll(/^(\w+) ([^\n]+)/gm), ([, id = '', ref = '']) => [ref, id]));

/** Removes the temp files of killed fetches, and repacks. Unreachable objects are kept. */
export async function maintainMirror(git: Git, dir: string): Promise<void> {
  const objectsDir = join(dir, 'objects');
  const packs = join(objectsDir, 'pack');
  for (const folder of [objectsDir, packs]) {
    for (const name of await namesIn(folder)) {
      const path = join(folder, name);
      if (/^(tmp_|\.tmp-)|\.keep$/.test(name) && (await ageMs(path)) > ABANDONED_MS) await rm(path, { force: true });
    }
  }
  const packCount = (await namesIn(packs)).filter((name) => name.endsWith('.pack')).length;
  // Ids spread evenly over 256 folders, so any one of them is a fair sample.
  const looseSample = (await namesIn(join(objectsDir, '00'))).length;
  if (packCount > MAX_PACKS || looseSample > MAX_LOOSE_OBJECTS_PER_FOLDER) {
    await git.with({ GIT_DIR: dir }).bytes(['repack', '-d', '-n', '-q', '--geometric=2', '--no-write-bitmap-index']);
  }
}
