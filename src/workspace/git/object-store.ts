import { randomUUID } from 'node:crypto';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { remove } from '../files/disk.ts';
import type { Committer } from './committer.ts';
import { IDENTITY } from './environment.ts';
import { type Git, gitError, joinRecords } from './git.ts';
import { createGitDir, type ObjectFormat } from './git-dir.ts';
import { type ObjectType, writeLooseObject } from './loose-objects.ts';
import { LruCache } from './lru-cache.ts';
import { ObjectReader } from './object-reader.ts';
import { diffTrees, editTree, listTree } from './tree-objects.ts';
import { type Change, type Edit, idOf, isRegular, parseChanges, readContents, type TreeEntry } from './trees.ts';

/** An object to start a walk from. A blob also has its path. */
export interface Root {
  id: string;
  path?: string;
}

/** A git alternate: objects that another git dir owns, and that are only read. */
export interface Alternate {
  readonly objectsDir: string;
  /** The path of its `shallow` file, which need not exist. */
  readonly shallow: string;
  readonly reader: ObjectReader;
}

const CACHED_DIFFS = 4;

const CONFIG = {
  'core.bare': 'true',
  'core.protectNTFS': 'false',
  'core.quotePath': 'false',
  'core.fsync': 'none',
  'merge.directoryRenames': 'false',
  'pack.threads': '1',
};

/** A git dir that only Sluice writes to. It lasts no longer than its process, so it is never synced to disk. */
export class GitObjectStore {
  readonly dir: string;
  readonly git: Git;
  readonly format: ObjectFormat;
  readonly alternate: Alternate | undefined;
  readonly #changes = new LruCache<readonly Change[]>(CACHED_DIFFS);
  readonly #reader: ObjectReader;
  readonly #committer: Committer | undefined;

  private constructor(git: Git, dir: string, format: ObjectFormat, alternate?: Alternate, committer?: Committer) {
    this.dir = dir;
    this.git = git.with({ GIT_DIR: dir }, dir);
    this.format = format;
    this.alternate = alternate;
    this.#committer = committer;
    this.#reader = new ObjectReader(this.git, { gitDir: dir, alternate: alternate?.reader });
  }

  static async create(
    git: Git,
    dir: string,
    format: ObjectFormat,
    alternate?: Alternate,
    committer?: Committer,
  ): Promise<GitObjectStore> {
    createGitDir(dir, { format, alternates: alternate ? [alternate.objectsDir] : [], config: CONFIG });
    if (alternate) await symlink(alternate.shallow, join(dir, 'shallow'));
    return new GitObjectStore(git, dir, format, alternate, committer);
  }

  /** Ends the process that reads objects. A later read starts another. */
  close(): Promise<void> {
    return this.#reader.close();
  }

  /** Calls `use` with an unused path, and then removes whatever is at that path. */
  async withTemp<T>(use: (path: string) => Promise<T>): Promise<T> {
    const path = join(this.dir, `temp-${randomUUID()}`);
    try {
      return await use(path);
    } finally {
      await remove(path);
    }
  }

  list(tree: string): Promise<Map<string, TreeEntry>> {
    return listTree(this.#reader, tree);
  }

  /** The result is cached, so `from` and `to` must be object ids and not ref names. */
  changes(from: string, to: string): Promise<readonly Change[]> {
    return this.#changes.get(`${from} ${to}`, () => diffTrees(this.#reader, from, to));
  }

  /** What each of `commits` changed, in their order. */
  async changesOf(commits: string[]): Promise<Change[][]> {
    const args = ['diff-tree', '-r', '-z', '--no-renames', '--stdin', '--always'];
    return parseChanges(await this.git.bytes(args, { input: joinRecords(commits, '\n') }));
  }

  /** Returns the `ids` that are missing here or, if `alternate` is given, missing from it. */
  async missing(ids: string[], alternate?: Alternate): Promise<Set<string>> {
    if (ids.length === 0) return new Set();
    const git = alternate ? this.git.with({ GIT_OBJECT_DIRECTORY: alternate.objectsDir }) : this.git;
    const report = await git.text(['cat-file', '--batch-check'], { input: joinRecords(ids, '\n') });
    return new Set(report.match(/^\w+(?= missing$)/gm));
  }

  /** Applies `edits` to `tree`, and returns the new tree's id. */
  edit(tree: string, edits: Edit[]): Promise<string> {
    return editTree(this.#reader, (content) => this.#write('tree', content), tree, edits);
  }

  /** Applies `edits` to the index that `git` uses. An entry may end with a space and a merge stage. */
  async editIndex(git: Git, edits: Edit[]): Promise<void> {
    if (edits.length === 0) return;
    const absent = `0 ${'0'.repeat(this.format === 'sha1' ? 40 : 64)}`;
    const input = joinRecords(edits.map(({ path, after }) => `${after ?? absent}\t${path}`));
    await git.bytes(['update-index', '-z', '--index-info'], { input });
  }

  /** The content of each edit that leaves a regular file, by path. A file above `maxBytes` is left out, unread. */
  async contents(edits: readonly Edit[], maxBytes?: number): Promise<Map<string, Buffer>> {
    if (maxBytes === undefined) return readContents(this.#reader, edits);
    const sizes = await Promise.all(edits.map(({ after }) => this.sizeOf(after)));
    return this.contents(edits.filter((_, at) => (sizes[at] ?? 0) <= maxBytes));
  }

  /** The size of the file that `entry` names, without reading it. Zero for anything but a regular file. */
  async sizeOf(entry: TreeEntry | null | undefined): Promise<number> {
    return entry && isRegular(entry) ? this.#reader.sizeOf(idOf(entry)) : 0;
  }

  /** Stores a small file. A string is a byte string. */
  async writeFile(content: string | Buffer, isExecutable = false): Promise<TreeEntry> {
    const bytes = typeof content === 'string' ? Buffer.from(content, 'latin1') : content;
    return `${isExecutable ? '100755' : '100644'} ${this.#write('blob', bytes)}`;
  }

  /** Git knows the empty tree without a file, but it must be started to say so. */
  writeEmptyTree(): string {
    return this.#write('tree', Buffer.alloc(0));
  }

  /** Creates a commit for a branch, with the author and signature that `[commits]` asks for. Throws `SigningError`. */
  commit(tree: string, parents: string | string[], message: string): Promise<string> {
    const committer = this.#committer;
    if (committer?.signs) return committer.commitSigned(this.dir, tree, [parents].flat(), message);
    return this.#writeCommit(tree, [parents].flat(), Math.floor(Date.now() / 1000), message, committer?.author);
  }

  /**
   * Creates a commit for commands that need one around `tree`. Its id is the same on every machine, and it never lands.
   */
  tempCommit(tree: string, parent?: string, message = ''): Promise<string> {
    return this.#writeCommit(tree, parent ? [parent] : [], 0, message);
  }

  /**
   * Packs the objects reachable from `roots` but not from `known`, as a thin pack. Undefined if it exceeds `maxBytes`.
   */
  async pack(roots: Root[], known: string[], maxBytes?: number): Promise<Buffer | undefined> {
    const args = ['pack-objects', '--delta-base-offset', '--stdout', '--quiet'];
    const hasBlobs = roots.some(({ path }) => path !== undefined);
    if (!hasBlobs) args.push('--revs', '--thin');
    const input = hasBlobs ? await this.#listWithPaths(roots, known) : revisions(roots, known);
    const result = await this.git.tryRun(args, { input, maxBytes });
    if (result.overflowed) return undefined;
    if (result.code !== 0) throw gitError(args, result);
    return result.stdout;
  }

  async unpack(pack: Buffer): Promise<void> {
    await this.git.bytes(['index-pack', '--stdin', '--fix-thin'], { input: pack });
  }

  /** `tree` is a tree's id, or an expression such as `COMMIT^{tree}`. */
  async #writeCommit(
    tree: string,
    parents: string[],
    seconds: number,
    message: string,
    author = IDENTITY,
  ): Promise<string> {
    const treeId = tree.includes('^') ? await this.#reader.treeIdOf(tree) : tree;
    const signature = `${author.name} <${author.email}> ${seconds} +0000`;
    const parentLines = parents.map((parent) => `parent ${parent}`);
    const headers = [`tree ${treeId}`, ...parentLines, `author ${signature}`, `committer ${signature}`];
    return this.#write('commit', Buffer.from(`${headers.join('\n')}\n\n${message}`));
  }

  #write(type: ObjectType, content: Buffer): string {
    return writeLooseObject(this.dir, this.format, type, content);
  }

  /**
   * Git picks a delta base by path, and its own walk has no path for a blob that is a root. So the paths are added
   * here.
   */
  async #listWithPaths(roots: Root[], known: string[]): Promise<string> {
    const paths = new Map(roots.map(({ id, path = '' }) => [id, path.split('\n', 1)[0]]));
    const walk = await this.git.bytes(['rev-list', '--objects', '--stdin'], { input: revisions(roots, known) });
    const objects = walk
      .toString('latin1')
      .replace(/^(\w+) (?=\n)/gm, (_, id: string) => `${id} ${paths.get(id) ?? ''}`);
    return known.map((commit) => `-${commit}\n`).join('') + objects;
  }
}

/** Builds the input of an object walk. Excluding the known trees also excludes blobs that were only moved. */
export function revisions(roots: Root[], known: string[]): string {
  const excluded = known.flatMap((commit) => [`^${commit}`, `^${commit}^{tree}`]);
  return joinRecords([...roots.map(({ id }) => id), ...excluded], '\n');
}
