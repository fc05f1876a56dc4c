import type { Logger } from 'pino';
import { runBuiltIn } from '../src/agents/builtin/loop.ts';
import { runJobCommand } from '../src/agents/check.ts';
import { Children } from '../src/agents/children.ts';
import { runClaudeCode } from '../src/agents/claude-code/runner.ts';
import { runCommand } from '../src/agents/command/run.ts';
import { LazyWorkspace } from '../src/agents/lazy-workspace.ts';
import { PromptContext } from '../src/agents/prompt-context.ts';
import type { Runner, RunnerContext } from '../src/agents/runner.ts';
import type { Stopwatch } from '../src/agents/stopwatch.ts';
import type { Config } from '../src/config/config.ts';
import type { Gate } from '../src/gate/gate.ts';
import type { Gateway } from '../src/gate/gateway/gateway.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { AttemptEnded, DISK_FULL, fail, failed, type Outcome } from '../src/jobs/outcome.ts';
import { routesOf } from '../src/jobs/routes.ts';
import type { Reason } from '../src/jobs/states.ts';
import { messageOf, truncate } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { RelatedJobs } from '../src/store/jobs/related-jobs.ts';
import { PushInDoubt, PushRefused } from '../src/workspace/branches.ts';
import { SnapshotTooLarge } from '../src/workspace/errors.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { AttemptAbortController } from './abort-controller.ts';
import { FinalVerify, type FinalVerifyContext } from './final-verify.ts';
import { catchUp, finishEarlierLanding, land } from './landing.ts';

export interface AttemptContext extends FinalVerifyContext {
  config: Config;
  gate: Gate;
  gateway: Gateway;
  relatedJobs: RelatedJobs;
}

const ASK_AGAIN_MS = 10_000;

/** The failures that a full disk can cause. */
const NEED_DISK: Reason[] = ['setup_failed', 'runner_failed', 'verify_failed', 'landing_failed'];

const RUNNERS = {
  builtin: runBuiltIn,
  'claude-code': runClaudeCode,
  command: runCommand,
} satisfies Record<string, Runner>;

/** Runs the agent, verifies its work and lands it. However that ends, it returns an outcome and leaves nothing behind. */
export async function runAttempt(
  context: AttemptContext,
  attempt: Attempt,
  abortController: AttemptAbortController,
  stopwatch: Stopwatch,
): Promise<Outcome> {
  const outcome = await runAtDesk(context, attempt, abortController, stopwatch);
  // Its workspace is gone by now, so a job that filled the disk itself is not excused.
  const isExcused = outcome.kind === 'failed' && NEED_DISK.includes(outcome.reason) && (await context.isDiskFull());
  return isExcused ? DISK_FULL : outcome;
}

async function runAtDesk(
  context: AttemptContext,
  attempt: Attempt,
  abortController: AttemptAbortController,
  stopwatch: Stopwatch,
): Promise<Outcome> {
  const { spec, journal, batchId } = attempt;
  const log = context.log.child({ job_id: attempt.id });
  const promptContext = new PromptContext(spec, attempt.depth === 0 ? batchId : undefined, context.relatedJobs);
  const lazyWorkspace = new LazyWorkspace({
    spec,
    journal,
    promptContext,
    stopwatch,
    signal: abortController.signal('commands'),
    ...context,
    log,
  });
  try {
    const doing = attempt.isFinalVerify
      ? check(context, attempt, abortController)
      : work(
          context,
          attempt,
          sessionOf(context, attempt, { promptContext, lazyWorkspace, stopwatch }, abortController),
        );
    return { kind: 'done', result: await doing };
  } catch (error) {
    const outcome = outcomeOf(error, abortController, log);
    return outcome.kind === 'failed' ? { ...outcome, message: context.redact(outcome.message) } : outcome;
  } finally {
    await lazyWorkspace.close().catch((err: unknown) => log.warn({ err }, 'Could not clear a workspace'));
  }
}

async function check(
  context: AttemptContext,
  attempt: Attempt,
  abortController: AttemptAbortController,
): Promise<JobResult> {
  const target = targetOf(attempt.spec);
  if (target && attempt.batchId)
    await new FinalVerify(context, attempt, target, abortController.signal('commands')).run(attempt.batchId);
  return { text: '', commit: null, files: [] };
}

async function work(context: AttemptContext, attempt: Attempt, session: RunnerContext): Promise<JobResult> {
  const { stopwatch } = session;
  const landed =
    attempt.retryState.committed && (await stopwatch.time('landing', () => finishEarlierLanding(context, attempt)));
  if (landed) return landed;

  session.caller.stopping.throwIfAborted();
  await catchUp(attempt, session);
  const text = await RUNNERS[session.profile.runner ?? 'builtin'](session);
  await stopwatch.time('verify', () => verify(session));
  return stopwatch.time('landing', () => land(context, attempt, session, text));
}

async function verify({ spec, lazyWorkspace, save, redact, signal }: RunnerContext): Promise<void> {
  if (!spec.verify) return;
  const { workspace, shell } = await lazyWorkspace.open();
  const failure = await runJobCommand(spec, 'verify', shell, signal);
  if (!failure) return;
  await save({
    note: `Your work was not accepted. ${redact(failure)}\n\nMend it, and then give your final answer again.`,
  });
  fail('verify_failed', [failure, ...(await workspace.unmetRequirements())].join('\n\n'));
}

function sessionOf(
  { config, gate, gateway, relatedJobs, jobs, redact }: AttemptContext,
  attempt: Attempt,
  { promptContext, lazyWorkspace, stopwatch }: Pick<RunnerContext, 'promptContext' | 'lazyWorkspace' | 'stopwatch'>,
  abortController: AttemptAbortController,
): RunnerContext {
  const { id, fence, spec, journal } = attempt;
  return {
    spec,
    profile:
      config.agents.get(spec.agent) ??
      fail('runner_failed', `This worker has no agent "${spec.agent}". Add it to its sluice.toml.`),
    journal,
    save: (checkpoint) => journal.save({ workedMs: abortController.workedMs, ...checkpoint }),
    promptContext,
    lazyWorkspace,
    stopwatch,
    children: new Children({ parent: attempt, config, relatedJobs, jobs, lazyWorkspace }),
    gate,
    gateway,
    caller: {
      id,
      fence,
      priority: spec.priority,
      routes: routesOf(spec),
      hasStarted: () => journal.turns > 0 || attempt.depth > 0,
      holdsWorkspace: () => lazyWorkspace.isOpen,
      stopping: abortController.signal('new_steps'),
      dropped: abortController.signal('model_calls'),
      timed: (step, isFree) => abortController.timed(step, isFree),
    },
    signal: abortController.signal('commands'),
    redact,
  };
}

function outcomeOf(err: unknown, abortController: AttemptAbortController, log: Logger): Outcome {
  // Whatever breaks while an attempt is being stopped is put down to that.
  const cause: unknown = err instanceof AttemptEnded ? err : (abortController.signal('new_steps').reason ?? err);
  if (cause instanceof AttemptEnded) return cause.outcome;
  if (cause instanceof SnapshotTooLarge) return failed('checkpoint_too_large', cause.message);
  if (cause instanceof PushRefused) return failed('landing_failed', cause.message);
  // The commit may be on the branch, so the job can neither fail nor try another.
  if (cause instanceof PushInDoubt)
    return { kind: 'wait', wait: { on: 'backoff', detail: truncate(cause.message, 1000), forMs: ASK_AGAIN_MS } };
  log.error({ err }, 'An attempt broke down');
  return failed('runner_failed', messageOf(err));
}
