import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { diskPath, parentFolders } from '../files/disk.ts';
import { ignoredAmong, literalPattern, type Untracked } from '../files/scan.ts';
import type { StartCommit } from '../files/working-form.ts';
import type { GitObjectStore } from '../git/object-store.ts';

/**
 * Returns the `untracked` paths in the folder `submodule` that the superproject's `.gitignore` files match. All paths
 * are relative to the superproject. The rules come from the start commit, so an agent cannot add one to keep an edit.
 */
export function ignoredBySuperproject(
  objects: GitObjectStore,
  start: StartCommit,
  submodule: string,
  untracked: Untracked[],
): Promise<Set<string>> {
  return objects.withTemp(async (root) => {
    // Git looks at the disk to tell whether a path is a folder.
    const folders = untracked.filter(({ isFolder }) => isFolder).map(({ path }) => path);
    for (const folder of [submodule, ...folders]) await mkdir(diskPath(root, folder), { recursive: true });

    const levels = [submodule, ...parentFolders([submodule])].map((folder) => {
      const path = join(dirname(folder), '.gitignore');
      return { folder, path, after: start.entries.get(path) ?? null };
    });
    const rules = await objects.contents(levels);
    for (const { folder, path } of levels) {
      // Without this exception, a rule such as `vendor/` would match every new file in the submodule.
      const exception = `!${literalPattern(basename(folder))}/`;
      await writeFile(diskPath(root, path), `${rules.get(path)?.toString('latin1') ?? ''}\n${exception}\n`, 'latin1');
    }
    return ignoredAmong(
      objects.git.with({ GIT_WORK_TREE: root }, root),
      untracked.map(({ path }) => path),
    );
  });
}
