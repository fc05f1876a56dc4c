import { decodePath } from './files/disk.ts';
import type { Git } from './git/git.ts';
import { isSubmodule, listTree, readContents } from './git/trees.ts';
import type { Tree } from './types.ts';

/** Calls `use` with a git whose repository has the commit. */
export type WithGit = <T>(use: (git: Git) => Promise<T>) => Promise<T>;

export async function readTree(access: WithGit, commit: string): Promise<Tree> {
  const entries = [...(await access((git) => listTree(git, commit)))];
  const files = new Map(
    entries.filter(([, entry]) => !isSubmodule(entry)).map(([path, entry]) => [decodePath(path), entry]),
  );
  return {
    paths: [...files.keys()],
    read(paths) {
      const wanted = paths.map((path) => ({ path, after: files.get(path) ?? null }));
      return access((git) => readContents(git, wanted));
    },
  };
}
