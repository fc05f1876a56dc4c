import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Redact } from '../../config/secrets.ts';
import type { ModelSettings } from '../../jobs/fields/settings.ts';
import { AttemptEnded, fail, failed, REQUEUE } from '../../jobs/outcome.ts';
import { messageOf } from '../../jobs/text.ts';
import { asString } from '../../providers/json.ts';
import type { Caller, CompletionResult } from '../caller.ts';
import type { Gate } from '../gate.ts';
import type { GateRequest } from '../request.ts';
import { Forwarder, sendError } from './forwarder.ts';
import { passthroughOf, subagentOf } from './model-routes.ts';
import { Threads, type Turn } from './threads.ts';
import type { WireRequest } from './wire-request.ts';

export interface GatewayCall {
  request: WireRequest;
  /** The id of the program's own subagent that made the request, if one did. */
  subagent: string | undefined;
}

/** The runner's settings for a session, and its hooks around each call. Either hook may throw `AttemptEnded`. */
export interface GatewayHooks {
  /** The output cap for a request that sets none. */
  defaultCap: number;
  /** `defaultCap` is Sluice's own default, which the gate may lower to spare a budget or a limit. */
  hasHeadroom?: boolean;
  /** The job's settings. They replace the program's own in requests for the job's model. */
  settings?: ModelSettings;
  /**
   * Whether a checkpoint can restore the program's main conversation. Its subagents' conversations are never restored.
   */
  canResume: boolean;
  before(call: GatewayCall): Promise<void>;
  /** Runs after every `before` that returned. The program receives the end of a reply only once this has returned. */
  after(call: GatewayCall, result: CompletionResult | undefined): Promise<void>;
}

/** A program retries a broken stream by itself. This many in a row fail the attempt. */
const MAX_BROKEN_STREAMS = 5;

/** Serves the gateway requests of one attempt. */
export class GatewaySession {
  readonly caller: Caller;
  readonly #gate: Gate;
  readonly #hooks: GatewayHooks;
  readonly #redact: Redact;
  readonly #ended = new AbortController();
  readonly #serving = new Set<Promise<void>>();
  readonly #threads = new Threads();
  #brokenStreams = 0;

  constructor(gate: Gate, caller: Caller, hooks: GatewayHooks, redact: Redact) {
    this.#gate = gate;
    this.caller = caller;
    this.#hooks = hooks;
    this.#redact = redact;
  }

  /** Aborted once a call has found that the attempt must end. The reason is the `AttemptEnded`. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  serve(request: WireRequest, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const disconnected = new AbortController();
    response.once('close', () => disconnected.abort());
    const serving = this.#relay(request, incoming, response, disconnected.signal)
      .catch((error: unknown) => {
        if (disconnected.signal.aborted && error === disconnected.signal.reason) return;
        this.#ended.abort(
          error instanceof AttemptEnded ? error : new AttemptEnded(failed('runner_failed', messageOf(error))),
        );
        sendError(response, request.api, 429, 'Sluice has ended this attempt. See the job’s status for the reason.');
      })
      .finally(() => this.#serving.delete(serving));
    this.#serving.add(serving);
    return serving;
  }

  /** Cancels the calls in flight, and resolves once each is settled. */
  async close(): Promise<void> {
    this.#ended.abort(new AttemptEnded(REQUEUE));
    await Promise.all(this.#serving);
  }

  async #relay(
    request: WireRequest,
    incoming: IncomingMessage,
    response: ServerResponse,
    disconnected: AbortSignal,
  ): Promise<void> {
    const call = { request, subagent: subagentOf(incoming) };
    const [own] = this.caller.routes;
    const caller: Caller = {
      ...this.caller,
      // Fallbacks replace only the job's own model, not another that the program chose.
      routes: request.model === own.model ? this.caller.routes : [{ provider: own.provider, model: request.model }],
      hasUnsavedCalls: call.subagent !== undefined || (!this.#hooks.canResume && !this.#threads.isEmpty),
      stopSignal: AbortSignal.any([this.caller.stopSignal, this.ended, disconnected]),
      abortSignal: AbortSignal.any([this.caller.abortSignal, this.ended, disconnected]),
    };
    this.ended.throwIfAborted();
    await this.#hooks.before(call);

    const forwarder = new Forwarder(response, request);
    const turn = this.#threads.turnOf(call.subagent, request);
    let result: CompletionResult | undefined;
    try {
      result = await this.#gate.relay(
        caller,
        this.#gateRequestOf(request, turn, Object.assign(forwarder, passthroughOf(incoming))),
      );
    } finally {
      await this.#hooks.after(call, result);
    }

    if (result.kind === 'reply') {
      turn.remember(result);
      this.#brokenStreams = 0;
      return forwarder.finish();
    }
    if (!forwarder.hasSentHeaders()) return forwarder.fail(result.message, this.#redact);
    if (++this.#brokenStreams >= MAX_BROKEN_STREAMS) fail('provider_error', result.message);
    sendError(response, request.api, 500, result.message);
  }

  #gateRequestOf(request: WireRequest, turn: Turn, relay: GateRequest['relay']): GateRequest {
    const { defaultCap, hasHeadroom } = this.#hooks;
    const settings = request.model === this.caller.routes[0].model ? this.#hooks.settings : undefined;
    const maxOutputTokens = request.cap ?? defaultCap;
    return {
      maxOutputTokens,
      hasHeadroom: hasHeadroom && maxOutputTokens === defaultCap && !turn.wasTruncated,
      serviceTier: settings?.service_tier ?? (asString(request.body.service_tier) || undefined),
      previous: turn.previous,
      size: turn.size,
      encode: (client, params) => request.encode(params, client, settings),
      relay,
    };
  }
}
