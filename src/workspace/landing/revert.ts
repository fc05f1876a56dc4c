import { decodePath } from '../files/disk.ts';
import { freshState } from '../files/git-state.ts';
import { joinRecords } from '../git/git.ts';
import { editOf } from '../git/trees.ts';
import { composeSnapshot } from '../snapshot.ts';
import type { CommitInfo, PrepareRevertResult, Snapshot, Target } from '../types.ts';
import type { MirroredWorkArea } from '../work-areas.ts';
import { revertMessage } from './message.ts';
import { propose } from './prepare.ts';
import { treeWithout } from './tree-without.ts';

export async function prepareRevert(
  area: MirroredWorkArea,
  target: Target,
  commits: string[],
  info: CommitInfo,
): Promise<PrepareRevertResult> {
  const { objects, mirror } = area;
  const tip = await mirror.tip(target.branch);
  if (!tip) return { kind: 'empty' };
  const without = await treeWithout(objects, { base: target.base_commit, tip }, commits);
  if (without.conflicts.length > 0) return { kind: 'conflict', files: without.conflicts.map(decodePath) };
  const proposal = await propose(objects, tip, without.tree, revertMessage(info, without.commits));
  if (!proposal) return { kind: 'empty' };

  // The job's new files are staged, or those that are ignored would not be saved again.
  const staged = (await objects.changes(without.tree, tip)).filter(({ before }) => !before).map(editOf);
  const git = { ...freshState(target.branch, proposal.commit), staged };
  const tree = await objects.git.text(['rev-parse', `${tip}^{tree}`]);
  return { kind: 'ready', proposal, snapshot: await composeSnapshot(area, { start: proposal.commit, tree, git }) };
}

export async function revertConflicts(area: MirroredWorkArea, target: Target, commits: string[]): Promise<string[]> {
  const tip = await area.mirror.tip(target.branch);
  return tip
    ? (await treeWithout(area.objects, { base: target.base_commit, tip }, commits)).conflicts.map(decodePath)
    : [];
}

/** Builds a snapshot of a clean checkout in which `commits` are reverted by one commit on top of `at`. */
export async function snapshotWithout(
  area: MirroredWorkArea,
  target: Target,
  { commits, at }: { commits: string[]; at: string | undefined },
  signal: AbortSignal,
): Promise<{ snapshot: Snapshot; tip: string }> {
  const { objects, mirror } = area;
  const tip = at ?? (await mirror.remote.tip(target.branch, signal)) ?? target.base_commit;
  await mirror.fetch(tip, signal);
  const { tree } = await treeWithout(objects, { base: target.base_commit, tip }, commits, signal);
  const staged = (await objects.changes(tip, tree)).map(editOf);
  const head = staged.length > 0 ? await objects.tempCommit(tree, tip, 'Leave out some jobs\n') : tip;
  const git = { ...freshState(target.branch, head), staged };
  return { snapshot: await composeSnapshot(area, { start: tip, tree, git }), tip };
}

export async function diffOfCommits(
  { objects, mirror }: MirroredWorkArea,
  target: Target,
  commits: string[],
): Promise<Buffer> {
  // One fetch of the branch gets all the commits that are still on it.
  if ((await objects.missing(commits)).size > 0) {
    await mirror.tip(target.branch);
    for (const commit of await objects.missing(commits)) await mirror.fetch(commit);
  }
  const args = ['diff-tree', '--stdin', '--no-commit-id', '--patch', '--binary', '--find-renames'];
  return objects.git.bytes(args, { input: joinRecords(commits, '\n') });
}
