import { lstatSync, readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Git } from '../git/git.ts';
import { MAX_SMALL_OBJECT_BYTES } from '../git/loose-objects.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { Edit } from '../git/trees.ts';
import { childrenOf, diskPath, type Path, parentFolders } from './disk.ts';
import { ignoredAmong } from './scan.ts';
import { inTimeSlice } from './time-slice.ts';

/** These files decide how other files are saved. */
const RULES_FILE = /(^|\/)\.git(ignore|attributes|modules)$/i;

/** The folder that holds the files, and what is known of it. */
export interface WorkTree {
  root: string;
  git: Git;
  /** Paths that are saved whatever the ignore rules say. */
  saved: Set<string>;
}

/**
 * Stores the files at `paths` without looking at any other, and returns their edits. Returns undefined if one of them
 * is anything but a small, plain file that a snapshot saves. Only a scan can tell what such a write has changed.
 */
export async function storeWrittenFiles(
  objects: GitObjectStore,
  workTree: WorkTree,
  paths: string[],
): Promise<Edit[] | undefined> {
  if (paths.some((path) => RULES_FILE.test(path))) return undefined;
  const edits: Edit[] = [];
  for (const path of paths) {
    const file = await inTimeSlice(() => readPlainFile(diskPath(workTree.root, path))).catch(() => undefined);
    if (!file) return undefined;
    edits.push({ path, after: await objects.writeFile(file.content, file.isExecutable) });
  }
  const added = paths.filter((path) => !workTree.saved.has(path));
  return (await wouldScanFind(workTree, added)) ? edits : undefined;
}

/** A write to a file with several hard links changes its other paths too. */
function readPlainFile(path: Path): { content: Buffer; isExecutable: boolean } | undefined {
  const stats = lstatSync(path);
  if (!stats.isFile() || stats.nlink > 1 || stats.size > MAX_SMALL_OBJECT_BYTES) return undefined;
  return { content: readFileSync(path), isExecutable: (stats.mode & 0o100) !== 0 };
}

/** False if a file is ignored, or is listed under another spelling, as on a file system that ignores case. */
async function wouldScanFind({ root, git }: WorkTree, added: string[]): Promise<boolean> {
  let hasIgnoreRules = false;
  for (const path of [...parentFolders(added), ...added]) {
    const names = (await childrenOf(diskPath(root, dirname(path)))).map(({ name }) => name);
    if (!names.includes(basename(path))) return false;
    hasIgnoreRules ||= names.some((name) => name.toLowerCase() === '.gitignore');
  }
  return !hasIgnoreRules || (await ignoredAmong(git, added)).size === 0;
}
