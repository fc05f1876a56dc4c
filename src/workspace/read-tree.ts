import { decodePath } from './files/disk.ts';
import type { Git } from './git/git.ts';
import { ObjectReader } from './git/object-reader.ts';
import { listTree } from './git/tree-objects.ts';
import { isSubmodule, readContents } from './git/trees.ts';
import type { Tree } from './types.ts';

/** Calls `use` with a git whose repository has the commit. */
export type WithGit = <T>(use: (git: Git) => Promise<T>) => Promise<T>;

export async function readTree(access: WithGit, commit: string): Promise<Tree> {
  const withReader = <T>(use: (reader: ObjectReader) => Promise<T>) =>
    access((git) => {
      const reader = new ObjectReader(git);
      return use(reader).finally(() => reader.close());
    });
  const entries = [...(await withReader((reader) => listTree(reader, commit)))];
  const files = new Map(
    entries.filter(([, entry]) => !isSubmodule(entry)).map(([path, entry]) => [decodePath(path), entry]),
  );
  return {
    paths: [...files.keys()],
    read(paths) {
      const wanted = paths.map((path) => ({ path, after: files.get(path) ?? null }));
      return withReader((reader) => readContents(reader, wanted));
    },
  };
}
