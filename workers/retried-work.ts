import type { RunnerContext } from '../src/agents/runner.ts';
import { describeUndoneChanges } from '../src/agents/scope-violations.ts';
import { describeConflicts } from './landing.ts';

/**
 * Brings a dead job's saved files up to date in the first attempt after a retry. They are rebased onto the branch's tip,
 * because the work that made the job fail may have been fixed or reverted since. Changes outside a narrower scope are
 * undone. If the agent has nothing new to hear, its rejected answer becomes the candidate again, at no cost.
 */
export async function updateRetriedWork({ spec, journal, lazyWorkspace, save }: RunnerContext): Promise<void> {
  const { is_just_retried, candidate, assignment } = journal.pipeline;
  if (!is_just_retried) return;

  // Children are merged into the files that they started from, so those cannot move while children run.
  const hasWork = !journal.delegation && (await lazyWorkspace.savedSnapshot());
  // A job that resolves a sync's conflicts works on a commit that is ahead of the branch.
  const conflicts = hasWork && spec.repo && !assignment ? await (await lazyWorkspace.open()).workspace.rebase() : [];
  if (hasWork && spec.scope) await lazyWorkspace.open();
  const { snapshot, undone } = await lazyWorkspace.captureChanges();
  const news = [conflicts.length > 0 && describeConflicts(conflicts), describeUndoneChanges(undone, spec.scope)];

  const pipeline = { is_just_retried: false };
  if (news.some(Boolean))
    await save({ snapshot, note: [journal.note, ...news].filter(Boolean).join('\n\n'), pipeline });
  else if (candidate?.rejection && candidate.rejection === journal.note)
    await save({ snapshot, note: null, pipeline: { ...pipeline, candidate } });
  else await save({ snapshot, pipeline });

  // `setup` ran on the old base, so it must run again on the new one.
  if (snapshot && spec.setup) await lazyWorkspace.close();
}
