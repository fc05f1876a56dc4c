import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isWithin, parentFolders } from '../files/disk.ts';
import { gitError, splitRecords } from '../git/git.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { Edit } from '../git/trees.ts';
import { BRANCH_SIDE, type Conflict, JOB_SIDE } from './conflicts.ts';

export interface MergeResult {
  /** Holds conflict markers wherever git could write them. */
  tree: string;
  conflicts: Conflict[];
}

/** Applies to `tip` the changes that lead from `start` to `tree`. */
export async function merge(objects: GitObjectStore, start: string, tree: string, tip: string): Promise<MergeResult> {
  if (tip === start) return { tree, conflicts: [] };
  const [own, others] = [await objects.changes(start, tree), await objects.changes(start, tip)];
  if (!overlap(own, others)) return { tree: await objects.edit(tip, [...own]), conflicts: [] };

  // Git 2.39 has no option for the merge base, and would pick a wrong one on a branch that was reset. So both sides
  // become children of `start`. They get refs because git uses the ref names as the labels on conflict markers.
  const name = async (side: string, sideTree: string) =>
    writeFile(join(objects.dir, 'refs/heads', side), `${await objects.tempCommit(sideTree, start)}\n`);
  await Promise.all([name(BRANCH_SIDE, `${tip}^{tree}`), name(JOB_SIDE, tree)]);

  const args = ['merge-tree', '--write-tree', '--no-messages', '-z', BRANCH_SIDE, JOB_SIDE];
  const result = await objects.git.tryRun(args);
  const [merged, ...unmerged] = splitRecords(result.stdout);
  // An error exits with 1 just as a conflict does, but prints no tree.
  if (!merged || (result.code !== 0 && unmerged.length === 0)) throw gitError(args, result);

  const conflicts = new Map<string, Conflict>();
  for (const record of unmerged) {
    const [, entry, stage, path] = /^(\d+ \w+) ([23])\t(.+)$/s.exec(record) ?? [];
    if (path) conflicts.set(path, { ...conflicts.get(path), path, [stage === '2' ? 'branch' : 'job']: entry });
  }
  return { tree: merged, conflicts: [...conflicts.values()] };
}

/** Whether both sides changed one path, or one changed a file where the other changed something in a folder. */
function overlap(own: readonly Edit[], others: readonly Edit[]): boolean {
  const paths = new Set(own.map(({ path }) => path));
  const folders = parentFolders(paths);
  return others.some(({ path }) => folders.has(path) || isWithin(paths, path));
}
