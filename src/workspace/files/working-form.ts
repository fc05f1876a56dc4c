import { hash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { lstat, readFile, rm, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { filtersOf } from '../conversion/attributes.ts';
import { type Converter, checkoutFailed } from '../conversion/converter.ts';
import { LFS } from '../conversion/filters.ts';
import { type Git, joinRecords } from '../git/git.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import { type Edit, idOf, isRegular, type TreeEntry } from '../git/trees.ts';
import { decodePath, diskPath, ignoring, remove, statOf, touch } from './disk.ts';
import { MovedLfsFiles } from './moved-lfs-files.ts';

/** What `git update-index --refresh` prints after each modified path. */
const NEEDS_UPDATE = ': needs update\n';

export interface StartCommit {
  commit: string;
  entries: Map<string, TreeEntry>;
}

/**
 * Keeps a job's unchanged files in working form on disk. In the index and in a snapshot, an unchanged file has the
 * start commit's entry and a changed file has the bytes on disk. Taking a snapshot therefore needs no filter.
 */
export class WorkingForm {
  readonly #objects: GitObjectStore;
  readonly #converter: Converter;
  readonly #root: string;
  readonly #index: string;
  readonly #moved: MovedLfsFiles;
  /** Undefined while the start commit has no file that can need converting. */
  #git: Git | undefined;
  /** The start commit's files whose filter the agent's own git lacks. */
  #filtered: string[] = [];
  /** When `checkOut` ended, by the file system's clock. */
  #checkedOutAt = 0;
  /** The write time of each file that was converted after `checkOut`. */
  readonly #writtenAt = new Map<string, number>();

  constructor(objects: GitObjectStore, converter: Converter, root: string, index: string) {
    this.#objects = objects;
    this.#converter = converter;
    this.#root = root;
    this.#index = index;
    this.#moved = new MovedLfsFiles(converter, root);
  }

  /** Writes the files of `commit` that the folder lacks. */
  async checkOut(commit: string, signal?: AbortSignal): Promise<StartCommit> {
    const isReused = (await statOf(this.#index)) !== undefined;
    const start = { commit, entries: await this.#objects.list(commit) };
    // A scratch folder starts empty, and is never reused.
    if (!this.#objects.alternate && start.entries.size === 0) return start;
    const git = (await this.#convertingGit(start)) ?? this.#rawGit();
    const write = () => git.bytes(['read-tree', '--reset', '-u', commit], { signal }).catch(checkoutFailed);
    await write();

    // Files from an earlier workspace can be reused only if they were converted under the same rules.
    if ((await this.#recordRules(start)) && isReused) {
      await rm(this.#index);
      await write();
    }
    await this.moveTo(start);
    this.#checkedOutAt = await this.#finishWriting();
    return start;
  }

  async moveTo(start: StartCommit): Promise<void> {
    this.#git = await this.#convertingGit(start);
    this.#filtered = this.#git ? await this.#withCustomFilter([...start.entries.keys()]) : [];
  }

  /** Whether nothing has touched the file since `checkOut`. The change time also shows new modes and hard links. */
  isAsCheckedOut(path: string): boolean {
    // Synchronous, because a promise per file costs several times what the call does.
    return lstatSync(diskPath(this.#root, path)).ctimeMs < this.#checkedOutAt;
  }

  /** Returns the `paths` whose content must be read into the index. `indexed` lists the paths in the index. */
  async toRead(paths: Set<string>, indexed: Set<string>, start: StartCommit): Promise<string[]> {
    if (!this.#git) {
      const touched = indexed.size > 0 ? await this.#differingByStat() : new Set();
      return [...paths].filter((path) => !indexed.has(path) || touched.has(path));
    }
    const added = new Set([...paths].filter((path) => !indexed.has(path)));
    for (const path of await this.#moved.index(this.#git, [...added], paths, start)) added.delete(path);
    const untracked = await this.#moved.dropUntracked(this.#git);
    await this.#objects.editIndex(
      this.#git,
      untracked.map((path) => ({ path, after: null })),
    );
    for (const path of untracked) added.add(path);

    const modified = await this.#refreshIndex(this.#git, paths);
    // Git also reports an untouched file whose conversion does not round-trip, such as one with mixed line endings.
    return [...paths].filter((path) => added.has(path) || (modified.has(path) && this.#isTouched(path)));
  }

  /** Writes the working form of each unchanged file and moved LFS file that may have been written in its stored form. */
  async convert(files: Iterable<[path: string, entry: TreeEntry | null]>, start: StartCommit): Promise<void> {
    if (!this.#git) return;
    const written = [...files].filter(
      (file): file is [string, TreeEntry] => isRegular(file[1]) && this.#isTouched(file[0]),
    );
    const changed = written.filter(([path, entry]) => entry !== start.entries.get(path));
    const paths = [
      ...written.filter(([path, entry]) => entry === start.entries.get(path)).map(([path]) => path),
      ...(await this.#moved.findAmong(this.#git, changed, start)),
    ];
    if (paths.length === 0) return;
    // Remove the files first, or git skips them as up to date. Git reads a missing .gitattributes from the index.
    for (const path of paths) await remove(diskPath(this.#root, path));
    const input = joinRecords(paths);
    await this.#git.bytes(['checkout-index', '--force', '--index', '-z', '--stdin'], { input }).catch(checkoutFailed);
    const writtenAt = await this.#finishWriting();
    for (const path of paths) this.#writtenAt.set(path, writtenAt);
  }

  /**
   * Converts files that the agent's git wrote in stored form. That git lacks most filters, so this happens on its
   * `checkout`, `revert` or `stash`. Returns true if a changed file was converted, and so must be read again.
   */
  async reconvert(tree: string, start: StartCommit): Promise<boolean> {
    if (!this.#git || !(await this.#hasCustomFilters())) return false;
    const changes = await this.#objects.changes(start.commit, tree);
    const changed = new Set(changes.map(({ path }) => path));
    const unchanged = this.#filtered.filter((path) => !changed.has(path));
    await this.convert(new Map(unchanged.map((path) => [path, start.entries.get(path) ?? null])), start);

    const filtered = new Set(await this.#withCustomFilter([...changed]));
    const restored = await this.#oldVersionsAmong(
      changes.filter(({ path }) => filtered.has(path)),
      start,
    );
    const converted = await this.#converter.smudge(start.commit, tree, restored);
    if (converted.length === 0) return false;
    const rawGit = this.#rawGit();
    await this.#objects.editIndex(rawGit, [...converted]);
    const input = joinRecords(converted.map(({ path }) => path));
    await rawGit.bytes(['checkout-index', '--force', '-z', '--stdin'], { input });
    return true;
  }

  /**
   * Returns the paths whose content differs from the index. A file that was rewritten with the same content keeps its
   * entry. If a filter fails here, the file counts as changed.
   */
  async #refreshIndex(git: Git, paths: Set<string>): Promise<Set<string>> {
    const { code, stdout } = await git.tryRun(['update-index', '--ignore-submodules', '--refresh']);
    if (code !== 0 && code !== 1) return this.#differingByStat();
    // Git does not quote these paths, so one that contains the separator cannot be recognised and counts as changed.
    const ambiguous = [...paths].filter((path) => path.includes(NEEDS_UPDATE));
    return new Set([...stdout.toString('latin1').split(NEEDS_UPDATE), ...ambiguous]);
  }

  /** Returns the paths whose size, times or mode differ from the index. */
  async #differingByStat(): Promise<Set<string>> {
    return new Set(await this.#rawGit().records(['diff-files', '--name-only', '-z', '--ignore-submodules']));
  }

  /** Returns the files whose content equals the stored form of the same path in an earlier commit. */
  async #oldVersionsAmong(changes: Edit[], start: StartCommit): Promise<Edit[]> {
    const { alternate } = this.#objects;
    const files = changes.flatMap(({ path, after }) => (isRegular(after) ? [{ path, after, id: idOf(after) }] : []));
    if (!alternate) return [];
    // Most edited content is new to the repository. Checking that first avoids a search of the history.
    const unknown = await this.#objects.missing(
      files.map(({ id }) => id),
      alternate,
    );
    const found: Edit[] = [];
    for (const { path, after, id } of files.filter(({ id }) => !unknown.has(id))) {
      const args = ['log', '--reverse', '--format=%H', `--find-object=${id}`, start.commit];
      const { stdout } = await this.#objects.git.tryRun([...args, '--', `:(literal)${decodePath(path)}`]);
      const [addedIn] = stdout.toString().split('\n');
      // A version from before the path had a filter is in its working form already.
      if (addedIn && (await this.#converter.filtersIn(addedIn, [path])).has(path)) found.push({ path, after });
    }
    return found;
  }

  async #hasCustomFilters(): Promise<boolean> {
    return [...(await this.#converter.settings()).filters.keys()].some((name) => name !== LFS);
  }

  /** Returns the `paths` with a filter that Sluice's git has and the agent's git lacks. */
  async #withCustomFilter(paths: string[]): Promise<string[]> {
    if (!this.#git || paths.length === 0 || !(await this.#hasCustomFilters())) return [];
    const { filters } = await this.#converter.settings();
    const used = await filtersOf(this.#git, paths);
    return [...used].filter(([, name]) => name !== LFS && filters.has(name)).map(([path]) => path);
  }

  async #convertingGit({ commit, entries }: StartCommit): Promise<Git | undefined> {
    const applies = await this.#converter.appliesTo(commit, entries);
    return applies ? this.#converter.gitIn(this.#root, this.#index) : undefined;
  }

  #rawGit(): Git {
    return this.#objects.git.inWorkTree(this.#root, this.#index);
  }

  #isTouched(path: string): boolean {
    const stats = lstatSync(diskPath(this.#root, path), { throwIfNoEntry: false });
    return !stats || stats.ctimeMs >= (this.#writtenAt.get(path) ?? this.#checkedOutAt);
  }

  /** Saves a digest of the conversion rules beside the index, and says whether it differs from the last one. */
  async #recordRules({ commit }: StartCommit): Promise<boolean> {
    const { filters, ...settings } = await this.#converter.settings();
    const files = await this.#converter.attributesFilesOf(commit);
    const rules = [settings, [...filters], files.map(({ path, after }) => [path, after])];
    const digest = hash('sha256', JSON.stringify(rules));
    const file = `${this.#index}.rules`;
    if (digest === (await readFile(file, 'utf8').catch(ignoring('ENOENT')))) return false;
    await writeFile(file, digest);
    return true;
  }

  /** Returns a time on the file system's clock that is after every write so far, and not after any later one. */
  async #finishWriting(): Promise<number> {
    const stamp = async () => {
      await writeFile(`${this.#index}.clock`, '.');
      return (await lstat(`${this.#index}.clock`)).ctimeMs;
    };
    const lastWrite = await stamp();
    if (!this.#git) return lastWrite;

    // Git compares the content of a file that was written in the same second as the index. The agent's git lacks the
    // filter and would call such a file modified, so the index is dated a second later.
    const tickMs = this.#filtered.length > 0 ? 1000 : 1;
    let now = lastWrite;
    while (Math.floor(now / tickMs) === Math.floor(lastWrite / tickMs)) {
      await sleep(tickMs - (now % tickMs) + 1);
      now = await stamp();
    }
    if (this.#filtered.length > 0) await touch(this.#index);
    return now;
  }
}
