import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { failure, splitRecords } from '../git/git.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import { BRANCH_SIDE, type Conflict, JOB_SIDE } from './conflicts.ts';

export interface MergeResult {
  /** Holds conflict markers wherever git could write them. */
  tree: string;
  conflicts: Conflict[];
}

/** Applies to `tip` the changes that lead from `start` to `tree`. */
export async function merge(objects: GitObjectStore, start: string, tree: string, tip: string): Promise<MergeResult> {
  if (tip === start) return { tree, conflicts: [] };

  // Git 2.39 cannot be told the merge base, and would find a wrong one on a branch that was reset. Making both sides
  // children of `start` leaves it no choice. They are named by refs because those names go on the markers.
  const name = async (side: string, sideTree: string) =>
    writeFile(join(objects.dir, 'refs/heads', side), `${await objects.tempCommit(sideTree, start)}\n`);
  await Promise.all([name(BRANCH_SIDE, `${tip}^{tree}`), name(JOB_SIDE, tree)]);

  const args = ['merge-tree', '--write-tree', '--no-messages', '-z', BRANCH_SIDE, JOB_SIDE];
  const result = await objects.git.attempt(args);
  const [merged, ...unmerged] = splitRecords(result.stdout);
  // An error exits with 1 just as a conflict does, but prints no tree.
  if (!merged || (result.code !== 0 && unmerged.length === 0)) throw failure(args, result);

  const conflicts = new Map<string, Conflict>();
  for (const record of unmerged) {
    const [, entry, stage, path] = /^(\d+ \w+) ([23])\t(.+)$/s.exec(record) ?? [];
    if (path) conflicts.set(path, { ...conflicts.get(path), path, [stage === '2' ? 'branch' : 'job']: entry });
  }
  return { tree: merged, conflicts: [...conflicts.values()] };
}
