import type { RunnerContext } from '../src/agents/runner.ts';
import { describeUndoneChanges } from '../src/agents/scope-violations.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import { describeConflicts } from './landing.ts';

/**
 * Updates a dead job's saved files in the first attempt after a retry. Reverted work is rebased onto the branch's tip,
 * because the work that it depends on may have been redone. Changes outside a narrower scope are undone.
 */
export async function updateRetriedWork({ round }: Attempt, context: RunnerContext): Promise<void> {
  const { spec, journal, lazyWorkspace, save } = context;
  const isJustRetried =
    journal.turnsBeforeRetry > 0 && journal.turns === journal.turnsBeforeRetry && !journal.delegation;
  if (!isJustRetried || (round === 0 && !spec.scope) || !(await lazyWorkspace.savedSnapshot())) return;

  const { workspace } = await lazyWorkspace.open();
  const conflicts = round > 0 ? await workspace.rebase() : [];
  const { snapshot, undone } = await lazyWorkspace.captureChanges();
  if (!snapshot) return;
  const notes = [
    journal.note,
    conflicts.length > 0 && describeConflicts(conflicts),
    describeUndoneChanges(undone, spec.scope),
  ];
  await save({ snapshot, note: notes.filter(Boolean).join('\n\n') || undefined });
}
