import type { Stopwatch } from '../src/agents/stopwatch.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { AttemptEnded, DISK_FULL, failed, type Outcome, repositoryWait } from '../src/jobs/outcome.ts';
import type { Reason } from '../src/jobs/states.ts';
import { syncJobId } from '../src/jobs/sync.ts';
import { messageOf } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import { PushInDoubt, PushRefused } from '../src/workspace/branches.ts';
import { isUnreachable, SnapshotTooLarge } from '../src/workspace/errors.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { AttemptAbortController } from './abort-controller.ts';
import { restoringWorkspaces } from './branch-check/restoring-workspaces.ts';
import type { WorkerServices } from './context.ts';
import { runFinalVerify } from './final-verify.ts';
import { runPipeline } from './pipeline.ts';
import { createRunnerContext } from './runner-context.ts';
import { runSync } from './sync/sync.ts';

/** The failures that a full disk can cause. */
const DISK_FAILURES: Reason[] = ['setup_failed', 'runner_failed', 'verify_failed', 'landing_failed'];

/** Runs one attempt of a job. It always returns an outcome, and leaves no workspace or process behind. */
export async function runAttempt(
  shared: WorkerServices,
  attempt: Attempt,
  abortController: AttemptAbortController,
  stopwatch: Stopwatch,
): Promise<Outcome> {
  const services = { ...shared, log: shared.log.child({ job_id: attempt.id }) };
  try {
    return { kind: 'done', result: await runSteps(services, attempt, abortController, stopwatch) };
  } catch (error) {
    const outcome = outcomeOf(error, attempt, abortController, services);
    if (outcome.kind !== 'failed') return outcome;
    // A full disk is the machine's fault. The workspace is gone by now, so a job that filled the disk itself still fails.
    if (DISK_FAILURES.includes(outcome.reason) && (await services.isDiskFull())) return DISK_FULL;
    return { ...outcome, message: services.redact(outcome.message) };
  }
}

async function runSteps(
  services: WorkerServices,
  attempt: Attempt,
  abortController: AttemptAbortController,
  stopwatch: Stopwatch,
): Promise<JobResult> {
  if (attempt.id === syncJobId(attempt.batchId ?? ''))
    return runSync(services, attempt, abortController.signal('commands'));
  if (attempt.isFinalVerify) return runFinalVerify(services, attempt, abortController.signal('commands'));

  await probeRepository(services, attempt, abortController.signal('new_steps'));
  const workspaces = restoringWorkspaces(services, attempt);
  const context = createRunnerContext({ ...services, workspaces }, attempt, abortController, stopwatch);
  try {
    return await runPipeline(services, attempt, context);
  } finally {
    await context.lazyWorkspace
      .close()
      .catch((err: unknown) => services.log.warn({ err }, 'Could not remove a workspace'));
  }
}

/** A job that has waited for its repository asks it first, so that `setup` and `verify` do not run again for nothing. */
async function probeRepository({ workspaces }: WorkerServices, attempt: Attempt, signal: AbortSignal): Promise<void> {
  const target = attempt.hasWaitedForRepository && targetOf(attempt.spec);
  if (!target) return;
  await workspaces
    .withMirrored(target, ({ mirror }) => mirror.remote.tip(target.branch, signal))
    .catch((error: unknown) => {
      // Any other error is left to the step that needs the repository, which knows what it means for the job.
      if (isUnreachable(error)) throw error;
    });
}

function outcomeOf(
  err: unknown,
  { spec: { repo = '' } }: Attempt,
  abortController: AttemptAbortController,
  { log, redact }: WorkerServices,
): Outcome {
  // An abort makes steps throw errors of all kinds, so the reason for the abort takes their place.
  const cause: unknown = err instanceof AttemptEnded ? err : (abortController.signal('new_steps').reason ?? err);
  if (cause instanceof AttemptEnded) return cause.outcome;
  if (cause instanceof SnapshotTooLarge) return failed('checkpoint_too_large', cause.message);
  if (cause instanceof PushRefused) return failed('landing_failed', cause.message);
  // The commit may be on the branch, so the job must neither fail nor make another commit.
  if (cause instanceof PushInDoubt) return repositoryWait(repo, redact(cause.message));
  if (isUnreachable(cause)) return repositoryWait(repo, redact(`Cannot reach ${repo}. ${messageOf(cause)}`));
  log.error({ err }, 'An attempt failed with an unexpected error');
  return failed('runner_failed', messageOf(err));
}
