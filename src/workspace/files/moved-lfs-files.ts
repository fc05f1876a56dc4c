import { filtersOf } from '../conversion/attributes.ts';
import type { Converter } from '../conversion/converter.ts';
import { LFS } from '../conversion/filters.ts';
import { type Git, joinRecords } from '../git/git.ts';
import { idOf, isRegular, type TreeEntry } from '../git/trees.ts';
import { diskPath, statOf } from './disk.ts';
import type { StartCommit } from './working-form.ts';

/**
 * Tracks the LFS files that a job has only moved. The index and the snapshot hold their pointers, because the
 * repository has their content, which may exceed the snapshot limit. Every `git` argument must come from
 * `Converter.gitIn`.
 */
export class MovedLfsFiles {
  readonly #converter: Converter;
  readonly #root: string;
  readonly #paths = new Set<string>();

  constructor(converter: Converter, root: string) {
    this.#converter = converter;
    this.#root = root;
  }

  /**
   * Finds the moved files among `added`, adds them to the index and returns them. `present` lists all current files.
   */
  async index(git: Git, added: string[], present: Set<string>, start: StartCommit): Promise<string[]> {
    if (added.length === 0 || !(await this.#converter.settings()).filters.has(LFS)) return [];
    const gone = [...start.entries].filter(([path, entry]) => isRegular(entry) && !present.has(path));
    if (gone.length === 0) return [];
    const filters = await this.#converter.filtersIn(start.commit, new Map(gone).keys());
    const pointers = new Set(gone.filter(([path]) => filters.get(path) === LFS).map(([, entry]) => idOf(entry)));
    if (pointers.size === 0) return [];

    // `hash-object` follows links, and reads one path a line, unquoting any that starts with a quote.
    const candidates: string[] = [];
    for (const path of await inLfs(git, added)) {
      if (!/^"|[\r\n]/.test(path) && (await statOf(diskPath(this.#root, path)))?.isFile()) candidates.push(path);
    }
    const { stdout } = await git.tryRun(['hash-object', '--stdin-paths'], { input: joinRecords(candidates, '\n') });
    const ids = stdout.toString().split('\n');
    const moved = candidates.filter((_, i) => pointers.has(ids[i] ?? ''));
    const args = ['update-index', '--add', '--replace', '-z', '--stdin'];
    if ((await git.tryRun(args, { input: joinRecords(moved) })).code !== 0) return [];
    for (const path of moved) this.#paths.add(path);
    return moved;
  }

  /** Returns the `changed` files of a snapshot that it holds as pointers. */
  async findAmong(git: Git, changed: [path: string, entry: TreeEntry][], start: StartCommit): Promise<string[]> {
    if (changed.length === 0) return [];
    const ids = new Set(Array.from(start.entries.values(), idOf));
    const moved = await inLfs(
      git,
      changed.filter(([, entry]) => ids.has(idOf(entry))).map(([path]) => path),
    );
    for (const path of moved) this.#paths.add(path);
    return moved;
  }

  /**
   * Forgets and returns the files that `.gitattributes` has since removed from LFS. The caller must read their content.
   */
  async dropUntracked(git: Git): Promise<string[]> {
    const kept = new Set(await inLfs(git, [...this.#paths]));
    const dropped = [...this.#paths].filter((path) => !kept.has(path));
    for (const path of dropped) this.#paths.delete(path);
    return dropped;
  }
}

async function inLfs(git: Git, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const filters = await filtersOf(git, paths, 'folder');
  return paths.filter((path) => filters.get(path) === LFS);
}
