import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { GitError } from '../errors.ts';
import { decodePath } from '../files/disk.ts';
import { type Git, joinRecords } from '../git/git.ts';
import { createGitDir } from '../git/git-dir.ts';
import { MAX_SMALL_OBJECT_BYTES } from '../git/loose-objects.ts';
import type { Mirror } from '../git/mirror.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import { type Change, type Edit, isRegular, type TreeEntry } from '../git/trees.ts';
import { filtersOf, isAttributesFile, mayConvertContent } from './attributes.ts';
import {
  filterConfig,
  filterVariables,
  LFS,
  missingFilterMessage,
  requireCleanFilters,
  withoutPreamble,
} from './filters.ts';
import { createLfsRepo, linkLfsStorage, startsLikePointer, uploadLfsObjects } from './lfs.ts';
import {
  type ConversionSettings,
  conversionSettingsOf,
  convertsWithoutGitattributes,
  NO_SETTINGS,
} from './settings.ts';

/** The reason why git cannot store a job's files. */
export interface Unstorable {
  /** `filter`: the operator must fix this machine's filters. `content`: the agent can fix the file. */
  cause: 'filter' | 'content';
  message: string;
}

export interface CleanResult {
  /** If `unstorable` is set, the files in it are not converted. */
  tree: string;
  /** The filter of each changed file that has one. */
  filters: Map<string, string>;
  unstorable?: Unstorable;
}

/**
 * Converts files between their stored form, which commits hold, and their working form, which `git checkout` gives:
 * line endings, `working-tree-encoding`, `ident`, and filters such as Git LFS. Git does the converting.
 */
export class Converter {
  readonly #objects: GitObjectStore;
  /** Undefined for a scratch folder. */
  readonly #source: { mirror: Mirror; base: string } | undefined;
  readonly #lfsRepo: string;
  /** The `.gitattributes` files of each commit. */
  readonly #attributesFiles = new Map<string, Edit[]>();
  #settings: Promise<ConversionSettings> | undefined;
  #git: Promise<Git> | undefined;

  constructor(objects: GitObjectStore, source?: { mirror: Mirror; base: string }) {
    this.#objects = objects;
    this.#source = source;
    this.#lfsRepo = join(objects.dir, 'lfs');
  }

  settings(): Promise<ConversionSettings> {
    this.#settings ??= this.#source ? conversionSettingsOf(this.#source.mirror.remote) : Promise.resolve(NO_SETTINGS);
    return this.#settings;
  }

  /** Returns a git that converts files as it copies them between the object database and the folder `root`. */
  async gitIn(root: string, index: string): Promise<Git> {
    this.#git ??= this.#createGit();
    return (await this.#git).inWorkTree(root, index);
  }

  /** False if no file of `commit` can need conversion. Most repositories then skip this work. */
  async appliesTo(commit: string, entries?: Map<string, TreeEntry>): Promise<boolean> {
    const files = await this.attributesFilesOf(commit, entries);
    return files.length > 0 || convertsWithoutGitattributes(await this.settings());
  }

  /** Lets the agent's git-lfs find the repository's LFS objects. */
  async shareLfsStorage(): Promise<void> {
    if (this.#source) await linkLfsStorage(this.#source.mirror);
  }

  /** The filter of each of `paths` that has one in `tree`. */
  filtersIn(tree: string, paths: Iterable<string>): Promise<Map<string, string>> {
    return this.#withTempCheckout(tree, (git) => filtersOf(git, paths));
  }

  /**
   * Returns the files that are equal in `start` and `tree` but have a different filter, as after `git lfs track`. Their
   * stored form is outdated. Like git, it skips files whose filter this machine lacks.
   */
  async refiltered(start: string, tree: string): Promise<Edit[]> {
    const changed = new Set((await this.#objects.changes(start, tree)).map(({ path }) => path));
    if (![...changed].some(isAttributesFile)) return [];
    const { filters } = await this.settings();
    const files = [...(await this.#objects.list(tree))].filter(
      ([path, entry]) => isRegular(entry) && !changed.has(path),
    );
    const paths = files.map(([path]) => path);
    const sides = [await this.filtersIn(start, paths), await this.filtersIn(tree, paths)];
    return files.flatMap(([path, after]) => {
      const names = sides.map((side) => side.get(path));
      return names[0] !== names[1] && names.every((name) => !name || filters.has(name)) ? [{ path, after }] : [];
    });
  }

  /**
   * Returns the changes that convert `edits` to working form, under the attributes of `tree`, which derives from
   * `start`.
   */
  async smudge(start: string, tree: string, edits: readonly Edit[]): Promise<readonly Change[]> {
    const files = edits.filter(({ after }) => isRegular(after));
    if (files.length === 0 || !(await this.#appliesToWork(start, edits))) return [];
    return this.#withTempCheckout(tree, async (git, root, index) => {
      const input = joinRecords(files.map(({ path }) => path));
      await this.#objects.editIndex(git, files);
      const stored = await git.text(['write-tree']);
      await git.bytes(['checkout-index', '-z', '--stdin'], { input }).catch(checkoutFailed);
      const rawGit = this.#objects.git.inWorkTree(root, index);
      await rawGit.bytes(['update-index', '-z', '--stdin'], { input });
      return this.#objects.changes(stored, await rawGit.text(['write-tree']));
    });
  }

  /** Returns `tree` with its `changes` from `start` converted as by `git add`. */
  async clean(start: string, tree: string, changes: Change[]): Promise<CleanResult> {
    const files = changes.filter(({ after }) => isRegular(after));
    if (files.length === 0 || !(await this.#appliesToWork(start, changes))) return { tree, filters: new Map() };
    const mayConvert = (await this.#mayConvertContent(start, changes)) || (await this.#mayHaveCarriageReturn(files));
    if (!mayConvert) return { tree, filters: new Map() };
    const { filters: defined } = await this.settings();

    return this.#withTempCheckout(tree, async (git, root, index) => {
      const paths = files.map(({ path }) => path);
      const filters = await filtersOf(git, paths);
      const refuse = (cause: Unstorable['cause'], message: string) => ({
        tree,
        filters,
        unstorable: { cause, message },
      });
      for (const [path, name] of filters) {
        if (!defined.has(name)) return refuse('filter', missingFilterMessage(name, decodePath(path)));
      }

      const input = joinRecords(paths);
      await this.#objects.git.inWorkTree(root, index).bytes(['checkout-index', '-z', '--stdin'], { input });
      // The index needs the old entries, because under text=auto a file keeps CRLF if its indexed version has CRLF.
      const oldEntries = files.map(({ path, before }) => ({ path, after: before }));
      await this.#objects.editIndex(git, oldEntries);
      const added = await git
        .with(requireCleanFilters(defined))
        .tryRun(['update-index', '--add', '-z', '--stdin'], { input });
      if (added.code !== 0) {
        const cause = /^fatal: (BOM is|failed to encode|encoding ')/m.test(added.errorText) ? 'content' : 'filter';
        return refuse(cause, `git add would refuse the changed files: ${withoutPreamble(added.errorText)}`);
      }

      const cleaned = await git.text(['write-tree']);
      // git-lfs stores a valid pointer unchanged. If it converted something that starts like one, the agent edited a
      // pointer.
      const converted = (await this.#objects.changes(tree, cleaned)).filter(({ path }) => filters.get(path) === LFS);
      const originals = converted.map(({ path, before }) => ({ path, after: before }));
      const contents = await this.#objects.contents(originals, MAX_SMALL_OBJECT_BYTES);
      const damaged = converted.find(({ path }) => startsLikePointer(contents.get(path)));
      if (!damaged) return { tree: cleaned, filters };
      return refuse('content', `${decodePath(damaged.path)} holds an edited Git LFS pointer, not the file's content.`);
    });
  }

  /** Makes sure that the repository has the LFS objects of `changes` before a commit refers to them. */
  async upload(changes: readonly Edit[], filters: Map<string, string>): Promise<void> {
    const pointers = await this.#objects.contents(changes.filter(({ path }) => filters.get(path) === LFS));
    if (this.#source) await uploadLfsObjects(this.#lfsRepo, this.#source.mirror, [...pointers.values()]);
  }

  /** The `.gitattributes` files of `commit`. A caller that has listed the commit passes its `entries`. */
  async attributesFilesOf(commit: string, entries?: Map<string, TreeEntry>): Promise<Edit[]> {
    let files = this.#attributesFiles.get(commit);
    if (!files) {
      const listed = entries ?? (await this.#objects.list(commit));
      files = [...listed.keys()].filter(isAttributesFile).map((path) => ({ path, after: listed.get(path) ?? null }));
      this.#attributesFiles.set(commit, files);
    }
    return files;
  }

  /** False if the attributes of `start`, with `edits` applied, can convert nothing but line endings. */
  async #mayConvertContent(start: string, edits: readonly Edit[]): Promise<boolean> {
    const { attributes, globalAttributes } = await this.settings();
    const edited = edits.filter(({ path }) => isAttributesFile(path));
    const files = await this.#objects.contents([...(await this.attributesFilesOf(start)), ...edited]);
    return [attributes, globalAttributes, ...files.values()].some((text) => mayConvertContent(text.toString()));
  }

  /** A large file is not searched, so it counts as having one. */
  async #mayHaveCarriageReturn(files: Edit[]): Promise<boolean> {
    for (const file of files) {
      const content = (await this.#objects.contents([file], MAX_SMALL_OBJECT_BYTES)).get(file.path);
      if (!content || content.includes('\r')) return true;
    }
    return false;
  }

  async #appliesToWork(start: string, edits: readonly Edit[]): Promise<boolean> {
    return edits.some(({ path }) => isAttributesFile(path)) || this.appliesTo(start);
  }

  /** Calls `use` with an empty folder and an index that holds `tree`. */
  #withTempCheckout<T>(tree: string, use: (git: Git, root: string, index: string) => Promise<T>): Promise<T> {
    return this.#objects.withTemp(async (folder) => {
      const [root, index] = [join(folder, 'work'), join(folder, 'index')];
      await mkdir(root, { recursive: true });
      const git = await this.gitIn(root, index);
      await git.bytes(['read-tree', tree]);
      return use(git, root, index);
    });
  }

  async #createGit(): Promise<Git> {
    const { dir, format, git } = this.#objects;
    const { config, attributes, filters } = await this.settings();
    const gitDir = join(dir, 'converter');
    createGitDir(gitDir, {
      format,
      attributes,
      config: { ...config, ...filterConfig(filters), 'core.protectNTFS': 'false', 'core.fsync': 'none' },
    });
    const converting = git.with({ GIT_DIR: gitDir, GIT_OBJECT_DIRECTORY: join(dir, 'objects') });
    if (!this.#source || filters.size === 0) return converting;

    const { mirror, base } = this.#source;
    const { isLocal, repo, variables } = mirror.remote;
    await createLfsRepo(this.#lfsRepo, mirror, format, base);
    // A local repository's filters run in it, as they do for the user, because git-crypt keeps its key there.
    return converting.with(filterVariables(variables, { lfs: this.#lfsRepo, others: isLocal ? repo : this.#lfsRepo }));
  }
}

/** Rethrows the error of a converting checkout, without Sluice's prefix on the filter commands. */
export function checkoutFailed(error: unknown): never {
  throw error instanceof GitError ? new GitError(withoutPreamble(error.message)) : error;
}
