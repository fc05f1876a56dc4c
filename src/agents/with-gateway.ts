import type { GatewayCall } from '../gate/gateway/session.ts';
import type { StopReason } from '../jobs/conversation.ts';
import { fail } from '../jobs/outcome.ts';
import { hasDefaultCap, outputCapOf } from '../jobs/output-cap.ts';
import type { Reason } from '../jobs/states.ts';
import type { Json } from '../providers/json.ts';
import type { Checkpoint } from '../store/jobs/journal.ts';
import { GatewayTranscript } from './gateway-transcript.ts';
import type { RunnerContext } from './runner.ts';
import { TimeoutClock } from './timeout-clock.ts';

export interface ProgramHooks {
  /** Whether a checkpoint holds the program's conversation. */
  canResume: boolean;
  /** Whether the program is told the job's effort, and puts it in its requests itself. */
  setsEffort?: boolean;
  /**
   * What to save before a call goes upstream. The thread that asks is blocked meanwhile, and its tools are done. It
   * may throw `AttemptOver`. Calls to it never overlap.
   */
  beforeCall(request: { body: Json; isMainThread: boolean }): Promise<Checkpoint>;
}

export interface GatewayEndpoint {
  /** With no `/v1`. */
  url: string;
  token: string;
  /** Aborted, with the `AttemptOver`, when the program must end. */
  signal: AbortSignal;
  /** How the last call of the main thread ended, for judging the program's own account of itself. */
  last(): { stop?: StopReason; refusal?: { reason: Reason; message: string } };
}

/**
 * Runs another program as the agent, with the gateway as its provider. Around each of its calls this does what the
 * built-in loop does: save, check the limits, call, save. On shutdown the program runs on to its next call, or to
 * the end of the grace, because a reply that it has not yet acted on would be paid for again.
 */
export async function withGateway<Result>(
  context: RunnerContext,
  hooks: ProgramHooks,
  run: (relay: GatewayEndpoint) => Promise<Result>,
): Promise<Result> {
  const { spec, journal, caller, gate, gateway, save, redact } = context;
  const clock = new TimeoutClock(caller);
  const transcript = new GatewayTranscript(journal.isEmpty, redact);
  let last: ReturnType<GatewayEndpoint['last']> = {};
  let open = 0;
  let saving: Promise<unknown> = Promise.resolve();

  async function checkpoint(call: GatewayCall): Promise<void> {
    const own = await hooks.beforeCall({ body: call.request.body, isMainThread: !call.subagent });
    const saved = save({ ...own, entries: [...transcript.before(call), ...(own.entries ?? [])] });
    // No program resumes from the transcript alone, so that can go to Redis with the call's application.
    if (Object.keys(own).length > 0) await saved;
    else saved.catch(() => {});
    if (journal.pendingFailure) fail(journal.pendingFailure.reason, journal.pendingFailure.message);
    caller.stopping.throwIfAborted();
    if (journal.turns - journal.spentTurns + open >= spec.max_turns) {
      fail('max_turns', `The agent had not finished after ${spec.max_turns} turns. A retry gives it as many again.`);
    }
    open += 1;
    clock.wait(1);
  }

  const access = await gateway.open(
    { ...caller, timed: (send) => clock.sending(send) },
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
        clock.wait(-1);
        if (answer && !call.subagent)
          last = answer.kind === 'reply' ? { stop: answer.reply.stop } : { refusal: answer };
        const saved = answer?.kind === 'reply' ? save({ entries: [transcript.after(call, answer)] }) : journal.saved;
        await saved.finally(() => {
          open -= 1;
        });
      },
    },
  );

  const signal = AbortSignal.any([caller.dropped, access.ended]);
  try {
    const result = await run({ url: access.url, token: access.token, signal, last: () => last });
    // The program may have been quick to exit on being refused, and even have called that success.
    access.ended.throwIfAborted();
    return result;
  } finally {
    await access.close();
    clock.stop();
    await journal.saved;
  }
}
