import { loadBuiltIn } from '../src/agents/builtin/author.ts';
import { loadClaudeCode } from '../src/agents/claude-code/runner.ts';
import { loadCommand } from '../src/agents/command/runner.ts';
import type { Runner, RunnerContext } from '../src/agents/runner.ts';
import type { Answer } from '../src/jobs/answer.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { AttemptEnded } from '../src/jobs/outcome.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { Workspaces } from '../src/workspace/types.ts';
import type { CheckFailure } from './checks/check.ts';
import { type CheckedChange, runChecks } from './checks/checks.ts';
import { finishEarlierLanding, type LandingContext, land } from './landing.ts';
import { updateRetriedWork } from './retried-work.ts';
import { repeatRetryMessages } from './retry-messages.ts';
import { finishResolution } from './sync/resolution.ts';
import { runTransform } from './transform.ts';

const RUNNERS = {
  builtin: loadBuiltIn,
  'claude-code': loadClaudeCode,
  command: loadCommand,
} satisfies Record<string, Runner>;

/**
 * Takes a job from its last checkpoint to its commit: setup, transform, agent, checks, land. A step that waits or fails throws
 * `AttemptEnded`. The next attempt starts here again, and each step skips the work that is already saved.
 */
export async function runPipeline(
  services: LandingContext & { workspaces: Workspaces },
  attempt: Attempt,
  context: RunnerContext,
): Promise<JobResult> {
  const { caller, stopwatch } = context;

  // An earlier attempt may have recorded its commit and then died. That commit must land, and no other.
  if (attempt.retryState.isLandingRecorded) {
    const landed = await stopwatch.time('landing', () => finishEarlierLanding(services, attempt));
    if (landed) return landed;
  }

  caller.stopSignal.throwIfAborted();
  await updateRetriedWork(context);
  await runTransform(context);

  const change = (await checkCandidate(context)) ?? (await runChecks(context, { answer: await runAgent(context) }));
  if ('reason' in change) failCheck(change);

  if (context.journal.pipeline.assignment) return finishResolution(services.workspaces, context, change);
  return stopwatch.time('landing', () => land(services, attempt, context, change));
}

/**
 * Checks work that needs no call to the agent: a transform's, or the last answer of a retried job. If a check rejects
 * it, this returns undefined, and the agent goes on in the same attempt.
 */
async function checkCandidate(context: RunnerContext): Promise<CheckedChange | undefined> {
  const { journal, lazyWorkspace } = context;
  if (!journal.pipeline.candidate || journal.note) return undefined;
  const change = await runChecks(context, journal.pipeline.candidate);
  if (!('reason' in change)) return change;
  if (change.feedback === undefined) failCheck(change);
  await lazyWorkspace.discardUnsaved();
  return undefined;
}

async function runAgent(context: RunnerContext): Promise<Answer> {
  const { profile, caller, gate, lazyWorkspace } = context;
  await repeatRetryMessages(context);
  const agent = await RUNNERS[profile.runner ?? 'builtin'](context);
  // `setup` comes before the model call, so that a job that cannot be set up costs nothing.
  if (agent.needsSetup) {
    await gate.checkAvailable(caller);
    await lazyWorkspace.open();
  }
  return agent.run();
}

function failCheck({ reason, message, feedback }: CheckFailure): never {
  throw new AttemptEnded({ kind: 'failed', reason, message, isFailureOfWork: feedback !== undefined });
}
