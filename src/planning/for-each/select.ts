import { posix } from 'node:path';
import { ANY, matches, parseGlob } from '../../jobs/scope/pattern.ts';

/** The paths that match a glob, or a list of them in which one that starts with `!` leaves out paths and all below them. */
export function select(paths: string[], globs: string | string[]): string[] {
  const all = [globs].flat();
  const wanted = all.filter((glob) => !glob.startsWith('!')).flatMap(parseGlob);
  const unwanted = all
    .filter((glob) => glob.startsWith('!'))
    .flatMap((glob) => parseGlob(glob.slice(1)))
    .map((pattern) => [...pattern, ANY]);
  return paths.filter(
    (path) => wanted.some((glob) => matches(glob, path)) && !unwanted.some((glob) => matches(glob, path)),
  );
}

/** Every folder that has a file in it or below it. */
export function foldersIn(files: string[]): string[] {
  const folders = new Set<string>();
  for (const file of files) {
    for (let folder = posix.dirname(file); folder !== '.' && !folders.has(folder); folder = posix.dirname(folder))
      folders.add(folder);
  }
  return [...folders].sort();
}
