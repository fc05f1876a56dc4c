import type { RunnerContext } from '../../src/agents/runner.ts';
import { needsText } from '../../src/flags/flags.ts';
import type { Answer } from '../../src/jobs/answer.ts';
import { hasWriteScope, shouldChangeFiles } from '../../src/jobs/expectations.ts';
import { capFlags, type Flag } from '../../src/jobs/flags.ts';
import type { Snapshot, WorkDiff } from '../../src/workspace/types.ts';
import { searchForFlags } from '../flags/search.ts';

/** What an agent or a transform proposes to land. */
export interface ProposedChange {
  answer: Answer;
  /** The files of the last checkpoint. Undefined if the job has no work of its own. */
  snapshot: Snapshot | undefined;
  diff: WorkDiff;
  flags: Flag[];
}

/** Describes the job's last checkpoint. Only that can land, so nothing that a check writes does. */
export async function proposeChange(context: RunnerContext, answer: Answer): Promise<ProposedChange> {
  const { lazyWorkspace, signal } = context;
  const diff = await lazyWorkspace.diff();
  const noChanges = answer.no_change_needed ? 'The agent said that no change was needed' : 'No file was changed';
  const flags = [
    ...(diff.paths.length === 0
      ? noChangesFlags(context, noChanges)
      : await searchForFlags(await diff.read(needsText), signal)),
    ...(await remainingFlags(context, diff)),
    ...lazyWorkspace.ignoredWrites
      .filter((path) => !diff.paths.includes(path))
      .map((path): Flag => ({ kind: 'ignored_file_written', path, detail: 'Git ignores it, so it does not land' })),
  ];
  return { answer, snapshot: await lazyWorkspace.ownSnapshot(), diff, flags: capFlags(flags) };
}

/**
 * Returns the flags that a job has already landed with, on the files that its rework changes, unless their cause is
 * gone. It compares those files with what they were before the job.
 */
async function remainingFlags({ alreadyLanded, signal }: RunnerContext, diff: WorkDiff): Promise<Flag[]> {
  const { commits: [firstCommit] = [], result } = alreadyLanded ?? {};
  const earlier = result?.flags?.filter(({ path }) => path !== null && diff.paths.includes(path)) ?? [];
  if (!result || !firstCommit || earlier.length === 0) return [];

  const versions = await diff.readSince(firstCommit, result.files, needsText);
  if (!versions) return earlier;
  const unread = new Set<string | null>(versions.filter((file) => file.unreadReason).map(({ path }) => path));
  const kinds = new Set(earlier.map(({ kind }) => kind));
  // A flag may be on another path now, because the rework may have moved its cause.
  const found = (await searchForFlags(versions, signal)).filter(
    ({ kind, path }) => kinds.has(kind) && path !== null && diff.paths.includes(path),
  );
  return [...earlier.filter(({ path }) => unread.has(path)), ...found];
}

/** Changing nothing is worth a look only in a job that was meant to write, and has landed nothing before. */
export const noChangesFlags = ({ spec, isRework }: RunnerContext, detail: string): Flag[] =>
  !isRework && (hasWriteScope(spec) || shouldChangeFiles(spec)) ? [{ kind: 'no_changes', path: null, detail }] : [];
