import type { RunnerContext } from '../../src/agents/runner.ts';
import type { JobResult } from '../../src/jobs/job.ts';
import { addEarlyFailure, type Candidate } from '../../src/store/jobs/pipeline-state.ts';
import { changes } from './changes.ts';
import type { Check, CheckFailure } from './check.ts';
import { flags } from './flags.ts';
import { outputSchema } from './output-schema.ts';
import { type ProposedChange, proposeChange } from './proposed-change.ts';
import { review } from './review.ts';
import { verify } from './verify.ts';

/** Every check, cheapest first. */
const CHECKS: Check[] = [changes, flags, outputSchema, verify, review];

/** A change that has passed every check, with its job's result apart from what landing adds. */
export interface CheckedChange extends ProposedChange {
  result: Omit<JobResult, 'commit' | 'files'> & Required<Pick<JobResult, 'diffstat' | 'flags'>>;
}

/** Stops at the first check that the work does not pass, and saves the reason for the agent. */
export async function runChecks(context: RunnerContext, candidate: Candidate): Promise<CheckedChange | CheckFailure> {
  const { stopwatch } = context;
  const { answer, by_transform } = candidate;
  const change = await stopwatch.time('checks', () => proposeChange(context, answer));
  const result = { text: answer.text, diffstat: change.diff.diffstat, flags: change.flags, by_transform };

  for (const check of CHECKS) {
    const run = () => check.run(context, change);
    const outcome = await (check.phase ? stopwatch.time(check.phase, run) : run());
    if (outcome && 'reason' in outcome) {
      await saveRejection(context, { ...candidate, flags: change.flags }, outcome);
      return outcome;
    }
    Object.assign(result, outcome?.adds);
  }
  return { ...change, result };
}

/** The answer is saved too, so that a retry can check it again without calling the agent. */
async function saveRejection(
  { journal, save, redact }: RunnerContext,
  candidate: Candidate,
  { reason, feedback }: CheckFailure,
): Promise<void> {
  if (feedback === undefined) return;
  const note = redact(
    candidate.by_transform
      ? `${candidate.answer.text}\n\nIts changes are in your workspace, and were not accepted. ${feedback}\n\nFinish the task.`
      : `Your work was not accepted. ${feedback}\n\nFix it, and then give your final answer again.`,
  ).toWellFormed();
  const early = candidate.by_transform && addEarlyFailure(journal.pipeline, reason);
  await save({ note, pipeline: { candidate: { ...candidate, rejection: note }, ...early } });
}
