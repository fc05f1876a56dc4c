import type { RunnerContext } from '../src/agents/runner.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { fail } from '../src/jobs/outcome.ts';
import { truncate } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { Landings } from '../src/store/jobs/landings.ts';
import type { Branches } from '../src/workspace/branches.ts';
import { GitError, isUnreachable } from '../src/workspace/errors.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { PrepareResult, Snapshot, Target } from '../src/workspace/types.ts';
import { EMPTY_DIFF } from '../src/workspace/work-diff.ts';
import type { BranchChecker } from './branch-check/branch-checker.ts';
import type { CheckedChange } from './checks/checks.ts';
import { noChangesFlags } from './checks/proposed-change.ts';
import { commitInfoOf } from './commit-info.ts';

export interface LandingContext {
  landings: Landings;
  branches: Branches;
  branchChecker: BranchChecker;
}

/** Pushes the commit that an earlier attempt recorded. Undefined if that commit can no longer land. */
export async function finishEarlierLanding(
  { branches }: LandingContext,
  { id, spec }: Attempt,
): Promise<JobResult | undefined> {
  const target = targetOf(spec);
  return target && branches.serialize(target, () => branches.pushPending(target, { untilLanded: id }));
}

/** Puts the job's change on its branch exactly once, whichever process dies and at whatever moment. */
export async function land(
  services: LandingContext,
  attempt: Attempt,
  context: RunnerContext,
  { result, snapshot, diff }: CheckedChange,
): Promise<JobResult> {
  if (!snapshot) return { ...result, commit: null, files: [] };
  const target = targetOf(attempt.spec);
  // A scratch folder has no branch, and a child's work is merged by its parent.
  if (!target || attempt.depth > 0) return { ...result, commit: null, files: diff.paths };

  try {
    const push = () => commitAndPush(services, attempt, context, target, { result, snapshot });
    let landed = await services.branches.serialize(target, push);
    if ('conflicts' in landed && attempt.batchId) {
      // The work may build on commits that have gone missing from the branch. Its agent need not resolve that.
      await services.branchChecker.restore(attempt.batchId, target);
      landed = await services.branches.serialize(target, push);
    }
    return 'conflicts' in landed ? await returnConflictToAgent(context, snapshot, landed.conflicts) : landed;
  } catch (error) {
    if (error instanceof GitError && !isUnreachable(error)) fail('landing_failed', error.message);
    throw error;
  }
}

/**
 * Git cannot check a fence, so the commit is first recorded in Redis, which can. Then any process may push it. If the
 * branch has moved by then, the loop merges the work onto the new tip.
 */
async function commitAndPush(
  { landings, branches }: LandingContext,
  attempt: Attempt,
  context: RunnerContext,
  target: Target,
  { result, snapshot }: { result: CheckedChange['result']; snapshot: Snapshot },
): Promise<JobResult | { conflicts: string[] }> {
  const { workspace } = await context.lazyWorkspace.open();
  for (;;) {
    const landed = await branches.pushPending(target, { untilLanded: attempt.id });
    if (landed) return landed;
    context.signal.throwIfAborted();

    const prepared = await workspace.prepare(snapshot, commitInfoOf(attempt, result.text));
    if (prepared.kind === 'empty') return emptyResultOrFail(context, result, prepared.submoduleEdits);
    if (prepared.kind === 'unstorable') return refuseUnstorable(context, prepared);
    if (prepared.kind === 'landed') return { ...result, commit: prepared.commit, files: prepared.files };
    if (prepared.kind === 'conflict') return { conflicts: prepared.files };
    const { commit, files, data } = prepared.proposal;
    await landings.propose(attempt, target, { ...result, commit, files }, data);
  }
}

function emptyResultOrFail(
  context: RunnerContext,
  result: CheckedChange['result'],
  submoduleEdits: string[] | undefined,
): JobResult {
  if (submoduleEdits) {
    fail(
      'scope_violation',
      `The agent changed only files inside a submodule, which cannot land:\n${pathLines(submoduleEdits)}\n` +
        "Run the job with the submodule's own repository as `repo`.",
    );
  }
  // The work may have had a diff of its own, which other jobs have landed since.
  const { diffstat } = EMPTY_DIFF;
  const flags =
    result.diffstat.files > 0 ? noChangesFlags(context, 'The branch already has this change') : result.flags;
  return { ...result, diffstat, flags, commit: null, files: [] };
}

/** The agent is not told of a missing or failing filter. It could only remove the filter, and plain text would then land. */
async function refuseUnstorable(
  { save, redact }: RunnerContext,
  { cause, message }: Extract<PrepareResult, { kind: 'unstorable' }>,
): Promise<never> {
  if (cause === 'content') {
    const advice = 'Correct the file, leave .gitattributes as it is, and give your final answer again.';
    await save({ note: `Your work cannot be committed. ${redact(truncate(message, 4000))}\n\n${advice}` });
  }
  return fail('landing_failed', message);
}

async function returnConflictToAgent(
  { lazyWorkspace, save }: RunnerContext,
  snapshot: Snapshot,
  found: string[],
): Promise<never> {
  const { workspace } = await lazyWorkspace.open();
  await workspace.restore(snapshot);
  const files = [...new Set([...found, ...(await workspace.rebase())])];
  await save({ snapshot: (await lazyWorkspace.captureChanges()).snapshot, note: describeConflicts(files) });
  return fail('merge_conflict', `The job's changes conflict with other work in:\n${pathLines(files)}`);
}

const pathLines = (files: string[]): string => truncate(files.join('\n'), 4000);

export const describeConflicts = (files: string[]): string =>
  `Other work landed first, and your workspace now includes it. These files conflict:\n${pathLines(files)}\n\n` +
  'Resolve each so that the changes of both sides survive, remove the conflict markers and any .sluice-conflict ' +
  'notes, and give your final answer again.';
