import { copyFile, mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Converter } from '../conversion/converter.ts';
import { LFS } from '../conversion/filters.ts';
import { SnapshotTooLarge } from '../errors.ts';
import { IDENTITY } from '../git/environment.ts';
import { joinRecords } from '../git/git.ts';
import { createGitDir } from '../git/git-dir.ts';
import { type GitObjectStore, revisions } from '../git/object-store.ts';
import type { Edit } from '../git/trees.ts';
import type { WorkArea } from '../work-areas.ts';
import { importObjects } from './agent-objects.ts';
import type { Checkout } from './checkout.ts';
import { addPermissions, childrenOf, diskPath, ignoring, isFolder, readRegularFile, remove, statOf } from './disk.ts';
import { type GitState, readFiles, readRefs, rootsOf, SAVED_FILES, stagedIn, unstaged } from './git-state.ts';
import { literalPattern } from './scan.ts';
import type { StartCommit } from './working-form.ts';

const MAX_INDEX_BYTES = 2 ** 30;

/** Folders in `.git` where `setup` may have put downloads. A restore keeps them, as it keeps ignored files. */
const KEPT_ON_RESTORE = ['modules', 'lfs'];

/** There is no remote, so the agent cannot push. Automatic gc is off, because it would outlive the agent's command. */
const CONFIG = {
  'core.bare': 'false',
  'user.name': IDENTITY.name,
  'user.email': IDENTITY.email,
  'gc.auto': '0',
  'maintenance.auto': 'false',
};

/** The agent gets only the LFS filter, because the user's other filters may need keys or private scripts. */
const LFS_CONFIG = { 'filter.lfs.process': 'git-lfs filter-process', 'filter.lfs.required': 'true' };

type PathTest = (path: string) => boolean;

/**
 * The `.git` that the agent uses. Sluice never runs git on it. It copies regular files out and examines them elsewhere,
 * so the agent's config and hooks have no effect, and no symlink or FIFO is opened.
 */
export class AgentGit {
  /** The repository's tags by ref. Snapshots omit them, because every machine can fetch them. */
  tags = new Map<string, string>();
  readonly #dir: string;
  readonly #objects: GitObjectStore;
  readonly #converter: Converter;
  readonly #checkout: Checkout;
  readonly #maxBytes: number;
  /** The last valid state. Sluice's git dir has all of its objects. */
  #state: GitState | null = null;
  /** The state on disk at the last read or write, including the parts that `#state` omits. */
  #onDisk: GitState | null = null;
  /** Identifies the index file that the state was read from. */
  #indexVersion: string | undefined;

  constructor({ objects, converter }: WorkArea, checkout: Checkout, maxBytes: number) {
    this.#dir = join(checkout.root, '.git');
    this.#objects = objects;
    this.#converter = converter;
    this.#checkout = checkout;
    this.#maxBytes = maxBytes;
  }

  /**
   * Reads the agent's git state. If `.git` is corrupt, returns the last valid state, so that the job's files are still
   * saved. If the state is too large to save, omits the commits and index entries with a path for which `canOmit` is
   * true.
   */
  async read(canOmit?: PathTest): Promise<GitState | null> {
    try {
      if (await this.#isUsable()) await this.#refresh(this.#checkout.start, canOmit);
      else if (!this.#objects.alternate) this.#state = null;
    } catch (error) {
      if (error instanceof SnapshotTooLarge) throw error;
    }
    return this.#state;
  }

  /**
   * Rebuilds `.git`. Its index starts as a copy of the checkout's, whose cached file times keep the agent's first `git
   * status` from reading every file. `isAtStart` means that this index holds exactly the start commit.
   */
  async write(state: GitState | null, isAtStart = false): Promise<void> {
    const start = this.#checkout.start.commit;
    await this.#clear(state !== null);
    this.#state = state;
    this.#onDisk = state;
    this.#indexVersion = undefined;
    if (!state) return;

    const { format, alternate } = this.#objects;
    const alternates = alternate ? [alternate.objectsDir] : [];
    const { attributes, filters, ...settings } = await this.#converter.settings();
    const config = { ...CONFIG, ...settings.config, ...(filters.has(LFS) && LFS_CONFIG) };
    createGitDir(this.#dir, { format, alternates, attributes, config });
    if (filters.has(LFS)) await this.#converter.shareLfsStorage();
    if (alternate) await copyFile(alternate.shallow, join(this.#dir, 'shallow')).catch(ignoring('ENOENT'));

    await this.hidePrivateFiles();

    // All refs go in `packed-refs`, so that a ref name chosen by the agent is never used as a path.
    const refs = [...new Map([...this.tags, ...Object.entries(state.refs)])].map(([name, id]) => `${id} ${name}\n`);
    await writeFile(join(this.#dir, 'packed-refs'), refs.join(''), 'latin1');
    for (const [name, content] of Object.entries(state.files).filter(([name]) => SAVED_FILES.includes(name))) {
      await mkdir(dirname(join(this.#dir, name)), { recursive: true });
      await writeFile(join(this.#dir, name), content, 'latin1');
    }

    const roots = rootsOf(state).filter(({ id }) => id !== start);
    if (roots.length > 0) {
      const args = ['pack-objects', '--revs', '--quiet', join(this.#dir, 'objects/pack/pack')];
      await this.#objects.git.bytes(args, { input: revisions(roots, alternate ? [start] : []) });
    }

    await this.#objects.withTemp(async (copy) => {
      const git = this.#objects.git.with({ GIT_INDEX_FILE: copy });
      await copyFile(this.#checkout.index, copy);
      if (!isAtStart) await git.bytes(['read-tree', '--reset', '-i', start]);
      await this.#objects.editIndex(git, state.staged);
      await rename(copy, join(this.#dir, 'index'));
    });
    this.#indexVersion = await this.#versionOfIndex();
  }

  /** Calls `write` unless `.git` is already in this state, because a rebuild loses whatever snapshots do not save. */
  async writeIfChanged(state: GitState): Promise<void> {
    if (!isDeepStrictEqual(state, this.#onDisk)) await this.write(state);
  }

  /** Hides the private files from `git status` and `git add -A`. */
  async hidePrivateFiles(): Promise<void> {
    const { paths } = this.#checkout.privateFiles;
    const info = join(this.#dir, 'info');
    if (paths.length === 0 || !(await isFolder(this.#dir)) || !(await isFolder(info))) return;
    const exclude = join(info, 'exclude');
    const present = (await readRegularFile(exclude, MAX_INDEX_BYTES))?.toString('latin1').split('\n') ?? [];
    const patterns = paths.map(literalPattern);
    await remove(exclude);
    await writeFile(exclude, joinRecords(new Set([...present, ...patterns]), '\n'), { encoding: 'latin1', flag: 'wx' });
  }

  async #clear(keepDownloads: boolean): Promise<void> {
    if (!keepDownloads || !(await isFolder(this.#dir))) return remove(this.#dir);
    await addPermissions(this.#dir, 0o700);
    const names = (await childrenOf(this.#dir)).map(({ name }) => name);
    const obsolete = names.filter((name) => !KEPT_ON_RESTORE.includes(name));
    await Promise.all(obsolete.map((name) => remove(diskPath(this.#dir, name))));
  }

  /**
   * False also if the agent ran `git init` in place of Sluice's repository, as that index is unrelated to the start
   * commit.
   */
  async #isUsable(): Promise<boolean> {
    if (!(await isFolder(this.#dir)) || !(await isFolder(join(this.#dir, 'objects')))) return false;
    return !this.#objects.alternate || (await statOf(join(this.#dir, 'objects/info/alternates'))) !== undefined;
  }

  async #refresh(start: StartCommit, canOmit?: PathTest): Promise<void> {
    const [files, allRefs, indexVersion] = await Promise.all([
      readFiles(this.#dir),
      readRefs(this.#dir),
      this.#versionOfIndex(),
    ]);
    if (!/^(ref: refs\/.+|[0-9a-f]{40,64})\n?$/.test(files.HEAD ?? '')) return;
    const staged = indexVersion === this.#indexVersion ? undefined : await this.#readStaged(start);
    const refs = Object.fromEntries(Object.entries(allRefs).filter(([name, id]) => this.tags.get(name) !== id));
    const state = { files, refs, staged: staged ?? this.#onDisk?.staged ?? [] };
    const isFirstRead = !this.#state;
    const isPrivate = (path: string) => this.#checkout.privateFiles.has(path);
    try {
      await this.#importState(state, start, isPrivate);
    } catch (error) {
      if (!(error instanceof SnapshotTooLarge && canOmit)) throw error;
      await this.#importState(state, start, (path) => isPrivate(path) || canOmit(path));
    }
    this.#onDisk = state;
    this.#indexVersion = indexVersion;
    if (isFirstRead) await this.hidePrivateFiles();
  }

  /**
   * Imports `found` without its forbidden paths. If a new commit contains one, the previously imported commits are kept
   * instead.
   */
  async #importState(found: GitState, start: StartCommit, isForbidden: PathTest): Promise<void> {
    const last = this.#state;
    const complete = unstaged(found, isForbidden);
    const known = new Set([start.commit, ...(last ? rootsOf(last).map(({ id }) => id) : [])]);
    for (const state of last ? [complete, { ...last, staged: complete.staged }] : [complete]) {
      const roots = rootsOf(state).filter(({ id }) => !known.has(id));
      const limits = { start: start.commit, maxBytes: this.#maxBytes, isForbidden };
      if (!(await importObjects(this.#objects, join(this.#dir, 'objects'), roots, limits))) continue;
      this.#state = state;
      return;
    }
  }

  async #versionOfIndex(): Promise<string | undefined> {
    const stats = await statOf(join(this.#dir, 'index'));
    return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  }

  /** Undefined if the index is missing or corrupt. */
  #readStaged(start: StartCommit): Promise<Edit[] | undefined> {
    return this.#objects.withTemp(async (folder) => {
      await mkdir(folder);
      for (const { name } of await childrenOf(this.#dir)) {
        if (!/^(index|sharedindex\.[0-9a-f]+)$/.test(name)) continue;
        const content = await readRegularFile(join(this.#dir, name), MAX_INDEX_BYTES);
        if (content) await writeFile(join(folder, name), content);
      }
      const index = join(folder, 'index');
      if (!(await statOf(index))) return undefined;
      const git = this.#objects.git.with({ GIT_INDEX_FILE: index });
      const listing = await git.records(['ls-files', '--stage', '-z']).catch(() => undefined);
      return listing && stagedIn(listing, start.entries);
    });
  }
}
