import { posix } from 'node:path';
import { ANY, matches, parseGlob } from '../../jobs/scope/pattern.ts';

/**
 * Returns the paths that match any glob. A glob that starts with `!` excludes its matches and everything below them.
 */
export function select(paths: string[], globs: string | string[]): string[] {
  const all = [globs].flat();
  const included = all.filter((glob) => !glob.startsWith('!')).flatMap(parseGlob);
  const excluded = all
    .filter((glob) => glob.startsWith('!'))
    .flatMap((glob) => parseGlob(glob.slice(1)))
    .map((pattern) => [...pattern, ANY]);
  return paths.filter(
    (path) => included.some((glob) => matches(glob, path)) && !excluded.some((glob) => matches(glob, path)),
  );
}

/** Returns every ancestor folder of the files, sorted. */
export function foldersIn(files: string[]): string[] {
  const folders = new Set<string>();
  for (const file of files) {
    for (let folder = posix.dirname(file); folder !== '.' && !folders.has(folder); folder = posix.dirname(folder))
      folders.add(folder);
  }
  return [...folders].sort();
}
