import { lutimes } from 'node:fs/promises';
import { diskPath, encodePath, hasRealParents, statOf } from '../workspace/files/disk.ts';
import type { OpenWorkspace } from './setup.ts';

/** With `--intent-to-add`, `git grep` and `git ls-files` see a new file, and `git diff` still shows every change. */
const ADD_TO_INDEX =
  'git --literal-pathspecs add --intent-to-add --force --pathspec-from-file=- --pathspec-file-nul'.split(' ');

/**
 * Makes tools notice the job's changed files. A build skips a file that is older than what `setup` built, and
 * `git grep` skips one that is not in the index. A check would then pass without having read the file.
 */
export async function markChanged(
  { workspace: { root }, shell }: OpenWorkspace,
  changed: string[],
  signal: AbortSignal,
): Promise<void> {
  const now = new Date();
  const existing: string[] = [];
  for (const path of changed) {
    const onDisk = diskPath(root, encodePath(path));
    if (!(await hasRealParents(root, encodePath(path))) || !(await statOf(onDisk))) continue;
    await lutimes(onDisk, now, now);
    existing.push(path);
  }
  // This fails in a folder that is not a repository, where no check can rely on git either.
  if (existing.length > 0)
    await shell.exec(ADD_TO_INDEX, { stdin: existing.join('\0'), env: {}, signal, onStdout() {} });
}
