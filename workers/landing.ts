import type { RunnerContext } from '../src/agents/runner.ts';
import { describeUndoneChanges } from '../src/agents/scope-violations.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { fail } from '../src/jobs/outcome.ts';
import { truncate } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { Landings } from '../src/store/jobs/landings.ts';
import type { Branches } from '../src/workspace/branches.ts';
import { GitError } from '../src/workspace/errors.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { CommitNote, Prepared, Snapshot } from '../src/workspace/types.ts';

interface LandingContext {
  landings: Landings;
  branches: Branches;
}

/** Sees through a landing that an earlier attempt had committed to. Undefined if it came to nothing. */
export async function finishEarlierLanding(
  { branches }: LandingContext,
  { id, spec }: Attempt,
): Promise<JobResult | undefined> {
  const target = targetOf(spec);
  return target && branches.serialize(target, () => branches.clear(target, { lander: id }));
}

/**
 * Fits a retried job's files to what has changed while it was dead. Work that was reverted moves onto the branch's
 * tip, where what it depends on may have been redone, and whatever a narrower scope no longer allows is undone.
 */
export async function catchUp(
  { round }: Attempt,
  { spec, journal, lazyWorkspace, save }: RunnerContext,
): Promise<void> {
  const isJustRetried = journal.spentTurns > 0 && journal.turns === journal.spentTurns && !journal.delegation;
  if (!isJustRetried || (round === 0 && !spec.scope) || !(await lazyWorkspace.saved())) return;

  const { workspace } = await lazyWorkspace.open();
  const conflicts = round > 0 ? await workspace.rebase() : [];
  const { snapshot, undone } = await lazyWorkspace.changes();
  if (!snapshot) return;
  const notes = [
    journal.note,
    conflicts.length > 0 && conflictsInWords(conflicts),
    describeUndoneChanges(undone, spec.scope),
  ];
  await save({ snapshot, note: notes.filter(Boolean).join('\n\n') || undefined });
}

/**
 * Puts the job's work on its branch exactly once, whichever worker dies when. It is the work of the last checkpoint,
 * so nothing that `verify` left behind goes with it.
 */
export async function land(
  { landings, branches }: LandingContext,
  attempt: Attempt,
  session: RunnerContext,
  text: string,
): Promise<JobResult> {
  const snapshot = await session.lazyWorkspace.ownWork();
  if (!snapshot) return { text, commit: null, files: [] };
  const { workspace } = await session.lazyWorkspace.open();
  const target = targetOf(attempt.spec);
  // A scratch folder has no branch, and a child's work is taken up by its parent.
  if (!target || attempt.depth > 0) return { text, commit: null, files: await workspace.filesChanged(snapshot) };

  const note = commitNoteOf(attempt, text);
  const landing = branches.serialize(target, async (): Promise<JobResult | string[]> => {
    for (;;) {
      const landed = await branches.clear(target, { lander: attempt.id });
      if (landed) return landed;
      session.signal.throwIfAborted();

      const prepared = await workspace.prepare(snapshot, note);
      if (prepared.kind === 'empty') return withoutChanges(text, prepared.submoduleEdits);
      if (prepared.kind === 'unstorable') return refuseUnstorable(session, prepared);
      if (prepared.kind === 'landed') return { text, commit: prepared.commit, files: prepared.files };
      if (prepared.kind === 'conflict') return prepared.files;
      const { commit, files, data } = prepared.proposal;
      await landings.propose(attempt, target, { commit, files, text }, data);
    }
  });
  try {
    const resultOrConflicts = await landing;
    return Array.isArray(resultOrConflicts)
      ? await handBackConflict(session, snapshot, resultOrConflicts)
      : resultOrConflicts;
  } catch (error) {
    if (error instanceof GitError) fail('landing_failed', error.message);
    throw error;
  }
}

function withoutChanges(text: string, submoduleEdits: string[] | undefined): JobResult {
  if (!submoduleEdits) return { text, commit: null, files: [] };
  return fail(
    'scope_violation',
    `The agent changed only files inside a submodule, which cannot land:\n${listOf(submoduleEdits)}\n` +
      "Run the job with the submodule's own repository as `repo`.",
  );
}

/** The agent is not told of a missing or failing filter. Its only way round would be to drop the filter, and land plain text. */
async function refuseUnstorable(
  { save, redact }: RunnerContext,
  { cause, message }: Extract<Prepared, { kind: 'unstorable' }>,
): Promise<never> {
  if (cause === 'content') {
    const advice = 'Correct the file, leave .gitattributes as it is, and give your final answer again.';
    await save({ note: `Your work cannot be committed. ${redact(truncate(message, 4000))}\n\n${advice}` });
  }
  return fail('landing_failed', message);
}

async function handBackConflict(
  { lazyWorkspace, save }: RunnerContext,
  snapshot: Snapshot,
  found: string[],
): Promise<never> {
  const { workspace } = await lazyWorkspace.open();
  await workspace.restore(snapshot);
  const files = [...new Set([...found, ...(await workspace.rebase())])];
  await save({ snapshot: (await lazyWorkspace.changes()).snapshot, note: conflictsInWords(files) });
  return fail('merge_conflict', `Its changes conflict with other work in:\n${listOf(files)}`);
}

const listOf = (files: string[]): string => truncate(files.join('\n'), 4000);

const conflictsInWords = (files: string[]): string =>
  `Other work came first, and your workspace now includes it. These files conflict:\n${listOf(files)}\n\n` +
  'Resolve each so that the changes of both sides survive, remove the conflict markers and any .sluice-conflict ' +
  'notes, and give your final answer again.';

function commitNoteOf({ id, spec, round, earlier }: Attempt, text: string): CommitNote {
  const line = `${earlier ? 'Mend: ' : ''}${(/\S.*/.exec(spec.prompt)?.[0] ?? '').trim()}`;
  const subject = line.length > 72 ? `${line.slice(0, 71).toWellFormed()}…` : line;
  return { jobId: id, round, subject, body: truncate(text, 8000) };
}
