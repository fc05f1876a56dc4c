import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { chunksOf } from '../../jobs/collections.ts';
import type { Tree } from '../../workspace/types.ts';

/** A larger source file is generated or minified, and parsing it would block other requests. */
export const MAX_SOURCE_MIB = 1;
/** Bounds the memory that one read from git takes. */
const FILES_PER_READ = 500;

/** The committed files of a repository, as text. */
export class SourceFiles {
  readonly paths: string[];
  /** The files that were too large to read, or that a parser could not read in full. */
  readonly unread = new Set<string>();
  readonly #tree: Tree;
  readonly #paths: Set<string>;

  constructor(tree: Tree) {
    this.#tree = tree;
    this.paths = tree.paths;
    this.#paths = new Set(tree.paths);
  }

  has(path: string): boolean {
    return this.#paths.has(path);
  }

  /** Yields each path with its text, and lets other requests run in between. Skips links and missing files. */
  async *read(paths: string[]): AsyncGenerator<[path: string, text: string]> {
    for (const chunk of chunksOf(paths, FILES_PER_READ)) {
      for (const [path, bytes] of await this.#tree.read(chunk)) {
        if (bytes.length > MAX_SOURCE_MIB * 2 ** 20) this.unread.add(path);
        else yield [path, new TextDecoder().decode(bytes)];
        await setImmediate();
      }
    }
  }
}

/** Returns the folders that contain a path, from the nearest to the root, which is ".". */
export function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === '.' ? [folder] : [folder, ...foldersAbove(folder)];
}

/** Returns the candidates that share the most folders with `path`. A monorepo may declare one name in several projects. */
export function nearestTo(path: string, candidates: string[]): string[] {
  if (candidates.length < 2) return candidates;
  for (const folder of foldersAbove(path)) {
    const within = candidates.filter((candidate) => candidate.startsWith(`${folder}/`));
    if (within.length > 0) return within;
  }
  return candidates;
}

/** Appends a value to the list that a map has for a key. */
export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
