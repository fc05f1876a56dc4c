import { readable } from '../files/disk.ts';
import { freshState } from '../files/git-state.ts';
import { joinRecords } from '../git/git.ts';
import { editOf } from '../git/trees.ts';
import { composeSnapshot } from '../snapshot.ts';
import type { CommitNote, PreparedRevert, Snapshot, Target } from '../types.ts';
import type { MirroredWorkArea } from '../work-areas.ts';
import { revertMessage } from './message.ts';
import { propose } from './prepare.ts';
import { treeWithout } from './tree-without.ts';

// What can be done with commits that have landed.

export async function prepareRevert(
  area: MirroredWorkArea,
  target: Target,
  commits: string[],
  note: CommitNote,
): Promise<PreparedRevert> {
  const { store, mirror } = area;
  const tip = await mirror.tip(target.branch);
  if (!tip) return { kind: 'empty' };
  const off = await treeWithout(store, { base: target.base_commit, tip }, commits);
  if (off.conflicts.length > 0) return { kind: 'conflict', files: off.conflicts.map(readable) };
  const proposal = await propose(store, tip, off.tree, revertMessage(note, off.commits));
  if (!proposal) return { kind: 'empty' };

  // The job's new files are staged, or those that are ignored would not be saved again.
  const staged = (await store.changes(off.tree, tip)).filter(({ before }) => !before).map(editOf);
  const git = { ...freshState(target.branch, proposal.commit), staged };
  const tree = await store.git.text(['rev-parse', `${tip}^{tree}`]);
  return { kind: 'ready', proposal, snapshot: await composeSnapshot(area, { start: proposal.commit, tree, git }) };
}

export async function revertConflicts(area: MirroredWorkArea, target: Target, commits: string[]): Promise<string[]> {
  const tip = await area.mirror.tip(target.branch);
  return tip ? (await treeWithout(area.store, { base: target.base_commit, tip }, commits)).conflicts.map(readable) : [];
}

/** A clean checkout of one more commit on `at`, which takes `commits` off. If that changes nothing, of `at` itself. */
export async function snapshotWithout(
  area: MirroredWorkArea,
  target: Target,
  { commits, at }: { commits: string[]; at: string | undefined },
  signal: AbortSignal,
): Promise<{ snapshot: Snapshot; tip: string }> {
  const { store, mirror } = area;
  const tip = at ?? (await mirror.remote.tip(target.branch, signal)) ?? target.base_commit;
  await mirror.fetch(tip, signal);
  const { tree } = await treeWithout(store, { base: target.base_commit, tip }, commits, signal);
  const staged = (await store.changes(tip, tree)).map(editOf);
  const head = staged.length > 0 ? await store.commit(tree, tip, 'Leave out some jobs\n') : tip;
  const git = { ...freshState(target.branch, head), staged };
  return { snapshot: await composeSnapshot(area, { start: tip, tree, git }), tip };
}

export async function diffOfCommits(
  { store, mirror }: MirroredWorkArea,
  target: Target,
  commits: string[],
): Promise<Buffer> {
  // One fetch of the branch brings all that are still on it.
  if ((await store.missing(commits)).size > 0) {
    await mirror.tip(target.branch);
    for (const commit of await store.missing(commits)) await mirror.fetch(commit);
  }
  const args = ['diff-tree', '--stdin', '--no-commit-id', '--patch', '--binary', '--find-renames'];
  return store.git.bytes(args, { input: joinRecords(commits, '\n') });
}
