import { loadBuiltIn } from '../src/agents/builtin/loop.ts';
import { loadClaudeCode } from '../src/agents/claude-code/runner.ts';
import { loadCommand } from '../src/agents/command/runner.ts';
import type { Runner, RunnerContext } from '../src/agents/runner.ts';
import type { JobResult } from '../src/jobs/job.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import { runChecks } from './checks/checks.ts';
import { finishEarlierLanding, type LandingContext, land } from './landing.ts';
import { updateRetriedWork } from './retried-work.ts';

const RUNNERS = {
  builtin: loadBuiltIn,
  'claude-code': loadClaudeCode,
  command: loadCommand,
} satisfies Record<string, Runner>;

/**
 * Takes a job from its last checkpoint to its commit: setup, agent, checks, land. A step that waits or fails throws
 * `AttemptEnded`. The next attempt starts here again, and each step skips the work that is already saved.
 */
export async function runPipeline(
  services: LandingContext,
  attempt: Attempt,
  context: RunnerContext,
): Promise<JobResult> {
  const { profile, caller, gate, lazyWorkspace, stopwatch } = context;

  // An earlier attempt may have recorded its commit and then died. That commit must land, and no other.
  if (attempt.retryState.isLandingRecorded) {
    const landed = await stopwatch.time('landing', () => finishEarlierLanding(services, attempt));
    if (landed) return landed;
  }

  // Setup. It comes before the model call, so that a job that cannot be set up costs nothing.
  caller.stopSignal.throwIfAborted();
  await updateRetriedWork(attempt, context);
  const agent = await RUNNERS[profile.runner ?? 'builtin'](context);
  if (agent.needsSetup) {
    await gate.checkAvailable(caller);
    await lazyWorkspace.open();
  }

  // Agent.
  const text = await agent.run();

  // Checks. The change is the last checkpoint, so nothing that a check writes can land.
  const change = { text, snapshot: await lazyWorkspace.ownSnapshot() };
  await runChecks(context, change);

  // Land.
  return stopwatch.time('landing', () => land(services, attempt, context, change));
}
