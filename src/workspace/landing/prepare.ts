import { isAttributesFile } from '../conversion/attributes.ts';
import { GitError } from '../errors.ts';
import { decodePath } from '../files/disk.ts';
import { encode, type SavedState } from '../format.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { CommitInfo, PrepareResult, Proposal } from '../types.ts';
import type { WorkArea } from '../work-areas.ts';
import { merge } from './merge.ts';
import { type CommitRange, commitMessage, findLanding } from './message.ts';
import { rebase } from './rebase.ts';
import { extractWork } from './work.ts';

/** Squashes the work in `saved` into one commit on the branch's tip. */
export async function prepare(
  area: WorkArea,
  saved: SavedState,
  range: CommitRange,
  info: CommitInfo,
): Promise<PrepareResult> {
  const { objects, converter } = area;
  const landed = await findLanding(objects, info, range);
  if (landed) return { kind: 'landed', commit: landed, files: await changedFiles(objects, `${landed}^`, landed) };

  const work = await extractWork(area, saved);
  if (work.unresolved.length > 0) return { kind: 'conflict', files: work.unresolved.map(decodePath) };
  if (work.unstorable) return { kind: 'unstorable', ...work.unstorable };

  const { tree, conflicts } = await merge(objects, saved.start, work.tree, range.tip);
  if (conflicts.length > 0) return { kind: 'conflict', files: conflicts.map(({ path }) => decodePath(path)) };

  // The files must be stored under the branch's attributes, which may have gained a filter since the work started.
  if ((await objects.changes(saved.start, range.tip)).some(({ path }) => isAttributesFile(path))) {
    return prepare(area, (await rebase(area, saved, range.tip, new Set())).saved, range, info);
  }

  const proposal = await propose(objects, range.tip, tree, commitMessage(info));
  if (!proposal) return { kind: 'empty', submoduleEdits: saved.submoduleEdits?.map(decodePath) };
  await converter.upload(await objects.changes(saved.start, work.tree), work.filters);
  return { kind: 'ready', proposal };
}

/** Commits `tree` on top of `tip`. Undefined if that would change nothing. */
export async function propose(
  objects: GitObjectStore,
  tip: string,
  tree: string,
  message: string,
): Promise<Proposal | undefined> {
  const files = await changedFiles(objects, tip, tree);
  if (files.length === 0) return undefined;
  const commit = await objects.commit(tree, tip, message);
  const pack = await objects.pack([{ id: commit }], [tip]);
  if (!pack) throw new GitError('The commit is too large to push. Split the job into smaller ones.');
  return { commit, files, data: encode('proposal', { parent: tip }, pack) };
}

async function changedFiles(objects: GitObjectStore, from: string, to: string): Promise<string[]> {
  return (await objects.changes(from, to)).map(({ path }) => decodePath(path));
}
