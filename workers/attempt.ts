import type { Logger } from 'pino';
import { runBuiltIn } from '../src/agents/builtin/loop.ts';
import { Desk } from '../src/agents/desk.ts';
import type { Runner, Session } from '../src/agents/runner.ts';
import type { Config } from '../src/config/config.ts';
import type { Redact } from '../src/config/secrets.ts';
import type { Gate } from '../src/gate/gate.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { AttemptOver, fail, failed, type Outcome } from '../src/jobs/outcome.ts';
import { routesOf } from '../src/jobs/routes.ts';
import { messageOf } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/attempts.ts';
import { SnapshotTooLarge } from '../src/workspace/errors.ts';
import type { Shells } from '../src/workspace/shell/types.ts';
import type { Workspaces } from '../src/workspace/types.ts';
import type { Halt } from './halt.ts';
import type { Lander } from './lander.ts';

export interface AttemptContext {
  agents: Config['agents'];
  gate: Gate;
  workspaces: Workspaces;
  shells: Shells;
  lander: Lander;
  redact: Redact;
  log: Logger;
}

const RUNNERS = { builtin: runBuiltIn } satisfies Record<string, Runner>;

/** Runs the agent, verifies its work and lands it. However that ends, it returns an outcome and leaves nothing behind. */
export async function runAttempt(context: AttemptContext, attempt: Attempt, halt: Halt): Promise<Outcome> {
  const { spec, journal } = attempt;
  const log = context.log.child({ job_id: attempt.id });
  const desk = new Desk({
    spec,
    journal,
    workspaces: context.workspaces,
    shells: context.shells,
    signal: halt.signal('commands'),
  });
  try {
    return { kind: 'done', result: await work(context, attempt, sessionOf(context, attempt, desk, halt)) };
  } catch (error) {
    const outcome = outcomeOf(error, halt, log);
    return outcome.kind === 'failed' ? { ...outcome, message: context.redact(outcome.message) } : outcome;
  } finally {
    await desk.close().catch((err: unknown) => log.warn({ err }, 'Could not clear a workspace'));
  }
}

async function work({ lander }: AttemptContext, attempt: Attempt, session: Session): Promise<JobResult> {
  const landed = attempt.standing.committed && (await lander.finishEarlier(attempt));
  if (landed) return landed;

  session.caller.stopping.throwIfAborted();
  const text = await RUNNERS[session.profile.runner ?? 'builtin'](session);
  await verify(session);
  return lander.land(attempt, session, text);
}

async function verify({ spec, desk, save, redact }: Session): Promise<void> {
  if (!spec.verify) return;
  const failure = await desk.check('verify', (await desk.open()).shell);
  if (!failure) return;
  await save({
    note: `Your work was not accepted. ${redact(failure)}\n\nMend it, and then give your final answer again.`,
  });
  fail('verify_failed', failure);
}

function sessionOf({ agents, gate, redact }: AttemptContext, attempt: Attempt, desk: Desk, halt: Halt): Session {
  const { id, fence, spec, journal } = attempt;
  return {
    spec,
    profile:
      agents.get(spec.agent) ??
      fail('runner_failed', `This worker has no agent "${spec.agent}". Add it to its sluice.toml.`),
    journal,
    save: (checkpoint) => journal.save({ ...checkpoint, workedMs: halt.workedMs }),
    desk,
    gate,
    caller: {
      id,
      fence,
      priority: spec.priority,
      routes: routesOf(spec),
      hasStarted: () => journal.turns > 0,
      holdsWorkspace: () => desk.isOpen,
      stopping: halt.signal('new_steps'),
      dropped: halt.signal('model_calls'),
      timed: (step) => halt.timed(step),
    },
    signal: halt.signal('commands'),
    redact,
  };
}

function outcomeOf(err: unknown, halt: Halt, log: Logger): Outcome {
  // Whatever breaks while an attempt is being stopped is put down to that.
  const cause: unknown = err instanceof AttemptOver ? err : (halt.signal('new_steps').reason ?? err);
  if (cause instanceof AttemptOver) return cause.outcome;
  if (cause instanceof SnapshotTooLarge) return failed('checkpoint_too_large', cause.message);
  log.error({ err }, 'An attempt broke down');
  return failed('runner_failed', messageOf(err));
}
