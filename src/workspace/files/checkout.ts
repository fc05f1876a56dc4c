import { lstatSync } from 'node:fs';
import { chmod, lstat, mkdir, readFile, rmdir } from 'node:fs/promises';
import { GitError } from '../errors.ts';
import { type Git, joinRecords } from '../git/git.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import { type Edit, isSubmodule, type TreeEntry } from '../git/trees.ts';
import type { WorkArea } from '../work-areas.ts';
import {
  addPermissions,
  childrenOf,
  diskPath,
  hasRealParents,
  ignoring,
  isFolder,
  isWithin,
  type Path,
  parentFolders,
  remove,
} from './disk.ts';
import { findOversized } from './oversized.ts';
import { type FileWriter, PrivateFiles } from './private-files.ts';
import { emptyFolders, isIgnoreFile, type OuterIgnores, type ScanResult, scan } from './scan.ts';
import { type StartCommit, WorkingForm } from './working-form.ts';
import { storeWrittenFiles } from './written-files.ts';

/** An index file ends with a hash of its content. This length covers both SHA-1 and SHA-256. */
const CHECKSUM_BYTES = 32;

/** Stands in for an oversized file, so that the file counts as changed and can be undone. */
const NOT_READ = 'Sluice did not read this file because of its size.\n';

/** The saved files of a workspace. Files that differ from the start commit are stored byte for byte. */
export interface Files {
  tree: string;
  emptyFolders: string[];
}

const deepestParentsFirst = (paths: string[]): string[] => [...parentFolders(paths)].sort().reverse();

/** Copies files between a folder and a git dir. It keeps an index, so that unchanged files are not read again. */
export class Checkout {
  readonly root: string;
  readonly index: string;
  readonly privateFiles: PrivateFiles;
  /** The ignored paths that the last `read` found. */
  ignored = new Set<string>();
  /** The files that the last `read` did not read because of their size. Its tree must then not be saved. */
  oversized = new Set<string>();
  /** The commit that the work started from. */
  start: StartCommit = { commit: '', entries: new Map() };
  readonly #objects: GitObjectStore;
  readonly #workingForm: WorkingForm;
  readonly #git: Git;
  readonly #outerIgnores: OuterIgnores | undefined;
  /** The paths in the index, apart from submodules. */
  #indexed = new Set<string>();
  #submodules = new Set<string>();
  /** The last tree that was written, and the checksum that the index had then. */
  #lastTree: { id: string; checksum: string } | undefined;
  /** The tree that was last read in full or written. Undefined until the first `read` or `write` after `checkOut`. */
  #indexedTree: string | undefined;

  constructor({ objects, converter }: WorkArea, root: string, index: string, outerIgnores?: OuterIgnores) {
    this.root = root;
    this.index = index;
    this.privateFiles = new PrivateFiles(root);
    this.#objects = objects;
    this.#outerIgnores = outerIgnores;
    this.#workingForm = new WorkingForm(objects, converter, root, index);
    this.#git = objects.git.inWorkTree(root, index);
  }

  /** Checks out `commit` into a new folder, or into one that `cleanForReuse` has prepared. */
  async checkOut(commit: string, signal?: AbortSignal): Promise<void> {
    await mkdir(this.root, { recursive: true });
    this.start = await this.#workingForm.checkOut(commit, signal);
    this.#setIndexed(this.start.entries);
  }

  /**
   * Writes the current files to a tree. Those in `tracked` are included even if they are ignored. Files that are too
   * large for a snapshot of `maxBytes` are listed in `oversized`, and have a placeholder in the tree.
   */
  async read(tracked: Set<string>, maxBytes = Infinity): Promise<Files> {
    const found = await this.#updateIndex(tracked, maxBytes);
    this.ignored = found.ignored;
    const unseen = [...this.#submodules, ...this.privateFiles.paths];
    this.#indexedTree = await this.#writeTree();
    return { tree: this.#indexedTree, emptyFolders: emptyFolders(found, unseen) };
  }

  /**
   * Like `read`, for a folder that held `before` and has had only the files `written` written since. Its cost does not
   * grow with the repository. It leaves the index for the next `read` to update. Undefined if a `read` is needed.
   */
  async readWritten(before: Files, written: string[]): Promise<Files | undefined> {
    if (written.some((path) => isWithin(this.#submodules, path) || this.privateFiles.has(path))) return undefined;
    const workTree = { root: this.root, git: this.#git, saved: this.#indexed };
    const edits = await storeWrittenFiles(this.#objects, workTree, written);
    if (!edits) return undefined;
    const filled = parentFolders(written);
    return {
      tree: await this.#objects.edit(before.tree, edits),
      emptyFolders: before.emptyFolders.filter((folder) => !filled.has(folder)),
    };
  }

  /** Lists the folders that are neither ignored nor in a submodule. */
  async listFolders(): Promise<string[]> {
    return (await this.#scan(new Set(this.start.entries.keys()))).folders;
  }

  /** Converts files that the agent's git wrote in stored form. Returns true if the caller must `read` again. */
  reconvert({ tree }: Files): Promise<boolean> {
    return this.#workingForm.reconvert(tree, this.start);
  }

  /** Adds private files. Returns the paths that were skipped because a saved file or a symlink is in the way. */
  async addPrivate(files: Map<string, FileWriter>): Promise<string[]> {
    const folders = parentFolders([...this.#indexed, ...this.#submodules]);
    const refused: string[] = [];
    for (const [path, write] of files) {
      const isTaken = this.#indexed.has(path) || this.#submodules.has(path) || folders.has(path);
      if (isTaken || !(await this.privateFiles.put(path, write))) refused.push(path);
    }
    return refused;
  }

  /** Resets the folder to `files`, keeping ignored files. `tracked` is the same as in `read`. */
  async write(files: Files, start: StartCommit, tracked: Set<string>): Promise<void> {
    this.#indexedTree = files.tree;
    const entries = await this.#objects.list(files.tree);
    const wanted = parentFolders([...entries.keys(), ...files.emptyFolders.map((folder) => `${folder}/-`)]);

    this.privateFiles.releasePaths((path) => entries.has(path) || wanted.has(path));

    // The ignore rules are restored first, because they decide which extra files are removed.
    await this.#writeIgnoreRules(entries, tracked);
    await this.#removeExtraFiles(entries, wanted, tracked);
    await this.#git.bytes(['read-tree', '--reset', '-u', files.tree]);
    this.#setIndexed(entries);
    if (start !== this.start) await this.#workingForm.moveTo(start);
    this.start = start;
    await this.#workingForm.convert(entries, start);
    for (const folder of files.emptyFolders) await this.makeFolder(folder);
    await this.privateFiles.replaceMissing();
  }

  /** Applies `edits`, replacing anything in their way. Paths to remove must have been seen by `read`. */
  async apply(edits: Edit[]): Promise<void> {
    for (const folder of ['', ...deepestParentsFirst(edits.map(({ path }) => path)).reverse()]) {
      if (await this.isRealFolder(folder)) await addPermissions(this.#at(folder), 0o700);
    }
    const removed = edits.filter(({ after }) => !after).map(({ path }) => path);
    await this.#removeWithEmptyParents(removed);
    for (const { path } of edits) this.oversized.delete(path);
    await this.#writeOut(edits.filter(({ after }) => after));
    await this.#workingForm.convert(new Map(edits.map(({ path, after }) => [path, after])), this.start);
    await this.privateFiles.replaceMissing();
  }

  /**
   * Removes everything that was added or touched since `checkOut`. The next `checkOut` writes the missing files.
   * `written` lists all that has been written from outside this class since, if that is known.
   */
  async cleanForReuse(written?: string[]): Promise<void> {
    if (written && this.#indexedTree === undefined) {
      return this.#removeWithEmptyParents(['.git', ...this.#submodules, ...this.privateFiles.paths, ...written]);
    }
    const folders = parentFolders(this.#indexed);
    const { mode } = await lstat(this.#objects.dir);
    const cleanFolder = async (folder: string): Promise<void> => {
      if (lstatSync(this.#at(folder)).mode !== mode) await chmod(this.#at(folder), mode);
      const work: Promise<void>[] = [];
      for (const { name, kind } of await childrenOf(this.#at(folder))) {
        const path = folder ? `${folder}/${name}` : name;
        if (kind === 'folder' && folders.has(path)) work.push(cleanFolder(path));
        else if (kind === 'folder' || !this.#isUntouched(path)) work.push(remove(this.#at(path)));
      }
      await Promise.all(work);
      if (folder && work.length > 0) await rmdir(this.#at(folder)).catch(ignoring('ENOTEMPTY'));
    };
    await this.makeFolder('');
    await cleanFolder('');
  }

  async #removeWithEmptyParents(paths: string[]): Promise<void> {
    for (const path of paths) await remove(this.#at(path));
    for (const folder of deepestParentsFirst(paths))
      await rmdir(this.#at(folder)).catch(ignoring('ENOTEMPTY', 'ENOENT', 'ENOTDIR'));
  }

  async #writeIgnoreRules(entries: Map<string, TreeEntry>, tracked: Set<string>): Promise<void> {
    const rules = [...entries].filter(([path]) => isIgnoreFile(path)).map(([path, after]) => ({ path, after }));
    if (rules.length === 0) return;
    await this.#makeFoldersWritable(await this.#scan(tracked));
    await this.#writeOut(rules);
  }

  async #writeOut(files: Edit[]): Promise<void> {
    if (files.length === 0) return;
    await this.#objects.editIndex(this.#git, files);
    for (const { path } of files) this.#indexed.add(path);
    const input = joinRecords(files.map(({ path }) => path));
    await this.#git.bytes(['checkout-index', '--force', '-z', '--stdin'], { input });
  }

  async #removeExtraFiles(files: Map<string, TreeEntry>, folders: Set<string>, tracked: Set<string>): Promise<void> {
    const found = await this.#scan(tracked);
    await this.#makeFoldersWritable(found);
    const extraFiles = [...found.files].filter((path) => !files.has(path));
    for (const path of extraFiles) await remove(this.#at(path));
    // A removed .gitignore may have hidden more extra files.
    if (extraFiles.some(isIgnoreFile)) return this.#removeExtraFiles(files, folders, tracked);

    const deepestFirst = found.folders
      .filter((folder) => !folders.has(folder))
      .sort()
      .reverse();
    for (const folder of deepestFirst) {
      await remove(this.#at(`${folder}/.git`));
      // A folder that is not empty now holds only ignored files, and stays.
      await rmdir(this.#at(folder)).catch(ignoring('ENOTEMPTY', 'ENOENT'));
    }
  }

  #isUntouched(path: string): boolean {
    return this.#indexed.has(path) && this.#workingForm.isAsCheckedOut(path);
  }

  #setIndexed(entries: Map<string, TreeEntry>): void {
    this.#indexed = new Set();
    this.#submodules = new Set();
    this.oversized = new Set();
    for (const [path, entry] of entries) (isSubmodule(entry) ? this.#submodules : this.#indexed).add(path);
  }

  async #scan(tracked: Set<string>): Promise<ScanResult> {
    await this.makeFolder('');
    return scan(this.#git, this.root, {
      tracked,
      submodules: this.#submodules,
      isPrivate: (path) => this.privateFiles.has(path),
      outerIgnores: this.#outerIgnores,
    });
  }

  async #updateIndex(tracked: Set<string>, maxBytes: number, isRetry = false): Promise<ScanResult> {
    const found = await this.#scan(tracked);
    const gone = [...this.#indexed].filter((path) => !found.files.has(path) || this.oversized.has(path));
    await this.#objects.editIndex(
      this.#git,
      gone.map((path) => ({ path, after: null })),
    );
    for (const path of gone) this.#indexed.delete(path);
    const changed = await this.#workingForm.toRead(found.files, this.#indexed, this.start);
    const earlier = [this.start.commit, this.#indexedTree ?? this.start.commit];
    const check = { root: this.root, changed, present: found.files, earlier, maxBytes };
    this.oversized = await findOversized(this.#objects, check);
    const toRead = changed.filter((path) => !this.oversized.has(path));
    try {
      // Git rereads every file that is not older than the index. Always writing the index keeps that set small.
      const args = ['update-index', '--add', '--remove', '--replace', '--force-write-index', '-z', '--stdin'];
      await this.#git.bytes(args, { input: joinRecords(toRead) });
      await this.#indexAsNotRead([...this.oversized]);
      this.#indexed = found.files;
      return found;
    } catch (error) {
      if (isRetry || !(error instanceof GitError)) throw error;
      // A file is unreadable, or a background process changed it while git read it.
      await this.#makeFoldersWritable(found);
      for (const path of found.files) await addPermissions(this.#at(path), 0o400);
      return this.#updateIndex(tracked, maxBytes, true);
    }
  }

  async #indexAsNotRead(paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const after = await this.#objects.writeFile(NOT_READ);
    await this.#objects.editIndex(
      this.#git,
      paths.map((path) => ({ path, after })),
    );
  }

  /** Many tool calls change no file. The index is then the same, and so is its tree. */
  async #writeTree(): Promise<string> {
    const checksum = async () => (await readFile(this.index)).subarray(-CHECKSUM_BYTES).toString('hex');
    if (this.#lastTree && this.#lastTree.checksum === (await checksum())) return this.#lastTree.id;
    const id = await this.#git.text(['write-tree']);
    this.#lastTree = { id, checksum: await checksum() };
    return id;
  }

  async #makeFoldersWritable({ folders }: ScanResult): Promise<void> {
    for (const folder of ['', ...folders]) await addPermissions(this.#at(folder), 0o700);
  }

  /** Like `mkdir -p`, but replaces a symlink in the path instead of following it out of the workspace. */
  async makeFolder(folder: string): Promise<void> {
    for (const path of [...parentFolders([folder])].reverse().concat(folder)) {
      if (await isFolder(this.#at(path))) continue;
      await remove(this.#at(path));
      await mkdir(this.#at(path));
    }
  }

  /** True if `folder` is a folder, and no part of its path is a symlink. */
  async isRealFolder(folder: string): Promise<boolean> {
    return (await hasRealParents(this.root, folder)) && isFolder(this.#at(folder));
  }

  #at(path: string): Path {
    return diskPath(this.root, path);
  }
}
