import type { GatewayCall } from '../gate/gateway/session.ts';
import type { StopReason } from '../jobs/conversation/conversation.ts';
import { hasDefaultCap, outputCapOf } from '../jobs/output-cap.ts';
import type { Reason } from '../jobs/states.ts';
import type { Json } from '../providers/json.ts';
import type { Checkpoint } from '../store/jobs/journal.ts';
import { GatewayTranscript } from './gateway-transcript.ts';
import type { RunnerContext } from './runner.ts';
import { checkPendingFailure, checkTurnLimit } from './stop-conditions.ts';
import { TimeoutClock } from './timeout-clock.ts';

export interface ProgramHooks {
  /** Whether checkpoints include the program's conversation. */
  canResume: boolean;
  /** Whether the program puts the job's effort in its requests itself. */
  setsEffort?: boolean;
  /**
   * Returns the checkpoint to save before a call goes to the provider. The calling thread has finished its tools and is
   * blocked meanwhile. May throw `AttemptEnded`, and is never called concurrently.
   */
  beforeCall(request: { body: Json; isMainThread: boolean }): Promise<Checkpoint>;
}

export interface GatewayEndpoint {
  /** The base URL, without `/v1`. */
  url: string;
  token: string;
  /** Aborted with an `AttemptEnded` when the program must stop. */
  signal: AbortSignal;
  /** How the main thread's last call ended. Used to explain a failure of the program. */
  last(): { stop?: StopReason; refusal?: { reason: Reason; message: string } };
}

/**
 * Runs an external program as the agent, with the gateway as its provider. Each model call goes through the same steps
 * as in the built-in loop: save, check the limits, call, save. On shutdown the program runs until its next call or the
 * end of the grace period, because a reply that it has not acted on would be paid for again.
 */
export async function withGateway<Result>(
  context: RunnerContext,
  hooks: ProgramHooks,
  run: (endpoint: GatewayEndpoint) => Promise<Result>,
): Promise<Result> {
  const { spec, journal, caller, gate, gateway, save, redact } = context;
  const clock = new TimeoutClock(caller);
  const transcript = new GatewayTranscript(journal.isEmpty, redact);
  let last: ReturnType<GatewayEndpoint['last']> = {};
  let openCalls = 0;
  let saving: Promise<unknown> = Promise.resolve();

  async function checkpoint(call: GatewayCall): Promise<void> {
    const runnerCheckpoint = await hooks.beforeCall({ body: call.request.body, isMainThread: !call.subagent });
    const saved = save({
      ...runnerCheckpoint,
      entries: [...transcript.before(call), ...(runnerCheckpoint.entries ?? [])],
    });
    // No program resumes from the transcript, so a save of entries alone can go to Redis with the call's admission
    // request.
    if (Object.keys(runnerCheckpoint).length > 0) await saved;
    else saved.catch(() => {});
    checkPendingFailure(context);
    caller.stopSignal.throwIfAborted();
    checkTurnLimit(context, openCalls);
    openCalls += 1;
    clock.countCall(1);
  }

  const access = await gateway.open(
    { ...caller, timed: (send) => clock.whileSending(send) },
    {
      defaultCap: outputCapOf(spec, gate.describe(caller).contextTokens),
      hasHeadroom: hasDefaultCap(spec),
      settings: hooks.setsEffort ? { ...spec, effort: undefined } : spec,
      canResume: hooks.canResume,
      before(call) {
        const saved = saving.then(() => checkpoint(call));
        saving = saved.catch(() => {});
        return saved;
      },
      async after(call, answer) {
        clock.countCall(-1);
        if (answer && !call.subagent)
          last = answer.kind === 'reply' ? { stop: answer.reply.stop } : { refusal: answer };
        const saved = answer?.kind === 'reply' ? save({ entries: [transcript.after(call, answer)] }) : journal.saved;
        await saved.finally(() => {
          openCalls -= 1;
        });
      },
    },
  );

  const signal = AbortSignal.any([caller.abortSignal, access.ended]);
  try {
    const result = await run({ url: access.url, token: access.token, signal, last: () => last });
    // A program that the gateway refused may exit before it is stopped, even with status 0.
    access.ended.throwIfAborted();
    return result;
  } finally {
    await access.close();
    clock.stop();
    await journal.saved;
  }
}
