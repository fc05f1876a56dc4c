// A job resolves its conflicts with the base in its own workspace. Its files then stay in its snapshot, and land in the
// sync's merge commit.
import type { RunnerContext } from '../../src/agents/runner.ts';
import type { JobResult } from '../../src/jobs/job.ts';
import { fail } from '../../src/jobs/outcome.ts';
import { formatPaths, truncate } from '../../src/jobs/text.ts';
import { GitError } from '../../src/workspace/errors.ts';
import { decodePath } from '../../src/workspace/files/disk.ts';
import { freshState } from '../../src/workspace/files/git-state.ts';
import type { Change } from '../../src/workspace/git/trees.ts';
import { BRANCH_SIDE, JOB_SIDE } from '../../src/workspace/landing/conflicts.ts';
import { rebase } from '../../src/workspace/landing/rebase.ts';
import type { Adaptation } from '../../src/workspace/landing/sync-merges.ts';
import { extractWork, type Work } from '../../src/workspace/landing/work.ts';
import { inWorkingForm, packSnapshot, unpackSnapshot } from '../../src/workspace/snapshot.ts';
import { targetOf } from '../../src/workspace/target.ts';
import type { Snapshot, Workspaces } from '../../src/workspace/types.ts';
import type { MirroredWorkArea } from '../../src/workspace/work-areas.ts';
import { EMPTY_DIFF } from '../../src/workspace/work-diff.ts';
import type { CheckedChange } from '../checks/checks.ts';
import type { JobConflict } from './plan-merge.ts';

const describeConflicts = (files: string[]): string =>
  `The base branch has new commits, and your workspace now includes them. These files conflict:\n${truncate(files.join('\n'), 4000)}\n\n` +
  `The side "${BRANCH_SIDE}" is the base's, and "${JOB_SIDE}" is the work that has landed. Resolve each so that the ` +
  'changes of both sides survive, remove the conflict markers and any .sluice-conflict notes, and give your final answer again.';

/** Builds the files and the message with which a job is sent back: its side of the conflict, rebased onto `start`. */
export async function prepareResolution(
  area: MirroredWorkArea,
  { branch, mergeBase, start }: { branch: string; mergeBase: string; start: string },
  { changes }: JobConflict,
): Promise<{ snapshot: Snapshot; note: string }> {
  const tree = await inWorkingForm(area, mergeBase, await area.objects.edit(mergeBase, changes), changes);
  // Another job may have changed some of these files. As `conflicts`, they are allowed whatever the job's scope.
  const conflicts = changes.map(({ path }) => path);
  const own = {
    start: mergeBase,
    tree,
    git: freshState(branch, mergeBase),
    conflicts,
    emptyFolders: [],
    setupChanges: [],
  };
  const { saved, files } = await rebase(area, own, start, new Set(conflicts));
  const snapshot = await packSnapshot(area.objects, saved);
  if (!snapshot) throw new GitError('The conflicted files are too large to save.');
  return { snapshot, note: describeConflicts((files.length > 0 ? files : conflicts).map(decodePath)) };
}

export async function readResolution(area: MirroredWorkArea, snapshot: Snapshot): Promise<Work & { start: string }> {
  const saved = await unpackSnapshot(area, snapshot, (start) => area.mirror.fetch(start));
  return { ...(await extractWork(area, saved)), start: saved.start };
}

/** Picks the changes of a resolution that are to other files than the conflicted ones. */
export function adaptationsAmong(resolution: readonly Change[], { job, changes, files }: JobConflict): Adaptation[] {
  const conflicted = new Set([...files, ...changes.map(({ path }) => decodePath(path))]);
  const commit = job.commits.at(-1) ?? '';
  return resolution.filter(({ path }) => !conflicted.has(decodePath(path))).map(({ path }) => ({ commit, path }));
}

/** Takes the place of landing for a job that resolves conflicts. It fails the attempt unless they are resolved. */
export async function finishResolution(
  workspaces: Workspaces,
  { spec, save, redact }: RunnerContext,
  { result, snapshot }: CheckedChange,
): Promise<JobResult> {
  const target = targetOf(spec);
  const work = target && snapshot && (await workspaces.withMirrored(target, (area) => readResolution(area, snapshot)));
  if (work?.unstorable) {
    const { cause, message } = work.unstorable;
    if (cause === 'content') await save({ note: `Your work cannot be committed. ${redact(truncate(message, 4000))}` });
    fail('landing_failed', message);
  }
  const files = work?.unresolved.map(decodePath) ?? [];
  if (files.length > 0) {
    await save({ note: describeConflicts(files) });
    fail('merge_conflict', `The job's landed work conflicts with the base's new commits in: ${formatPaths(files)}`);
  }
  // The diff repeats work that the job's result already counts.
  return { ...result, diffstat: EMPTY_DIFF.diffstat, commit: null, files: [] };
}
