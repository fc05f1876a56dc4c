import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Redact } from '../../config/secrets.ts';
import { sizeOfText } from '../../jobs/encoded.ts';
import { AttemptEnded, fail, failed, REQUEUE } from '../../jobs/outcome.ts';
import type { ModelSettings } from '../../jobs/settings.ts';
import { messageOf } from '../../jobs/text.ts';
import { asString } from '../../providers/json.ts';
import type { Caller, CompletionResult } from '../caller.ts';
import type { Gate } from '../gate.ts';
import type { GateRequest } from '../request.ts';
import { Forwarder, refuse } from './forwarder.ts';
import type { WireRequest } from './wire-request.ts';

export interface GatewayCall {
  request: WireRequest;
  /** Names the program's own subagent that is asking, if one is. */
  subagent: string | undefined;
}

/** What the owner of a pass does around each call. Either may throw `AttemptOver`. */
export interface GatewayHooks {
  /** For a request that sets no cap. */
  defaultCap: number;
  /** `defaultCap` is Sluice's own default, which the gate may lower to spare a budget or a limit. */
  hasHeadroom?: boolean;
  /** They replace the program's own, in requests for the job's model. */
  settings?: ModelSettings;
  /** Whether the program's main conversation outlasts it. Those of its subagents never do. */
  canResume: boolean;
  before(call: GatewayCall): Promise<void>;
  /** Always follows a `before` that returned. With a reply, the program gets the end of it only afterwards. */
  after(call: GatewayCall, answer: CompletionResult | undefined): Promise<void>;
}

/** A program asks again by itself after a stream has broken. This many in a row fail the attempt. */
const MAX_BROKEN_STREAMS = 5;
const THREADS_REMEMBERED = 64;
const PASSED_HEADERS = ['anthropic-beta', 'anthropic-version', 'openai-beta', 'user-agent'];

interface Thread {
  parts: Set<string>;
  previous: GateRequest['previous'];
  /** A reply has hit its output cap. */
  wasTruncated: boolean;
}

export const passingOf = ({
  headers,
  url = '',
}: IncomingMessage): { headers: Record<string, string>; search: string } => ({
  headers: Object.fromEntries(PASSED_HEADERS.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : []))),
  search: /\?.*/.exec(url)?.[0] ?? '',
});

/** One attempt's way through the gateway. */
export class GatewaySession {
  readonly caller: Caller;
  readonly #gate: Gate;
  readonly #hooks: GatewayHooks;
  readonly #redact: Redact;
  readonly #ended = new AbortController();
  readonly #serving = new Set<Promise<void>>();
  readonly #threads = new Map<string | undefined, Thread>();
  #brokenStreams = 0;

  constructor(gate: Gate, caller: Caller, hooks: GatewayHooks, redact: Redact) {
    this.#gate = gate;
    this.caller = caller;
    this.#hooks = hooks;
    this.#redact = redact;
  }

  /** Aborted, with the `AttemptOver`, once a call has found that the attempt must end. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  serve(request: WireRequest, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const gone = new AbortController();
    response.once('close', () => gone.abort());
    const serving = this.#relay(request, incoming, response, gone.signal)
      .catch((error: unknown) => {
        if (gone.signal.aborted && error === gone.signal.reason) return;
        this.#ended.abort(
          error instanceof AttemptEnded ? error : new AttemptEnded(failed('runner_failed', messageOf(error))),
        );
        refuse(response, request.api, 429, 'Sluice has ended this attempt. The job says why.');
      })
      .finally(() => this.#serving.delete(serving));
    this.#serving.add(serving);
    return serving;
  }

  /** Drops what is still under way, and returns once each call is settled. */
  async close(): Promise<void> {
    this.#ended.abort(new AttemptEnded(REQUEUE));
    await Promise.all(this.#serving);
  }

  async #relay(
    request: WireRequest,
    incoming: IncomingMessage,
    response: ServerResponse,
    gone: AbortSignal,
  ): Promise<void> {
    const call = { request, subagent: incoming.headers['x-claude-code-agent-id']?.toString() };
    const [own] = this.caller.routes;
    const caller: Caller = {
      ...this.caller,
      // Fallbacks stand in for the job's own model, and not for another that the program chose.
      routes: request.model === own.model ? this.caller.routes : [{ provider: own.provider, model: request.model }],
      hasUnsavedCalls: call.subagent !== undefined || (!this.#hooks.canResume && this.#threads.size > 0),
      stopping: AbortSignal.any([this.caller.stopping, this.ended, gone]),
      dropped: AbortSignal.any([this.caller.dropped, this.ended, gone]),
    };
    this.ended.throwIfAborted();
    await this.#hooks.before(call);

    const forwarder = new Forwarder(response, request);
    const parts = request.parts();
    let answer: CompletionResult | undefined;
    try {
      answer = await this.#gate.relay(
        caller,
        this.#errandOf(call, parts, Object.assign(forwarder, passingOf(incoming))),
      );
    } finally {
      await this.#hooks.after(call, answer);
    }

    if (answer.kind === 'reply') {
      this.#remember(call, {
        parts: new Set(parts),
        previous: { route: answer.route, tokens: answer.tokens, at: Date.now() },
        wasTruncated: answer.reply.stop === 'truncated' || (this.#threads.get(call.subagent)?.wasTruncated ?? false),
      });
      this.#brokenStreams = 0;
      return forwarder.finish();
    }
    if (!forwarder.hasBegun()) return forwarder.fail(answer.message, this.#redact);
    if (++this.#brokenStreams >= MAX_BROKEN_STREAMS) fail('provider_error', answer.message);
    refuse(response, request.api, 500, answer.message);
  }

  /** The last call's token count is a good start only if most of that call is here again. */
  #errandOf({ request, subagent }: GatewayCall, parts: string[], relay: GateRequest['relay']): GateRequest {
    const thread = this.#threads.get(subagent);
    const lengthOf = (texts: Iterable<string>): number => [...texts].reduce((sum, text) => sum + text.length, 0);
    const fresh = parts.filter((part) => !thread?.parts.has(part));
    const goesOn = thread && lengthOf(parts) - lengthOf(fresh) >= lengthOf(thread.parts) * 0.8;
    const { defaultCap, hasHeadroom } = this.#hooks;
    const settings = request.model === this.caller.routes[0].model ? this.#hooks.settings : undefined;
    const maxOutputTokens = request.cap ?? defaultCap;
    return {
      maxOutputTokens,
      hasHeadroom: hasHeadroom && maxOutputTokens === defaultCap && !thread?.wasTruncated,
      serviceTier: settings?.service_tier ?? (asString(request.body.service_tier) || undefined),
      previous: goesOn ? thread.previous : undefined,
      size: (onlyNew) => sizeOfText((onlyNew ? fresh : parts).join('')),
      encode: (client, terms) => request.encode(terms, client, settings),
      relay,
    };
  }

  #remember({ subagent }: GatewayCall, thread: Thread): void {
    this.#threads.delete(subagent);
    this.#threads.set(subagent, thread);
    const [oldest] = this.#threads.keys();
    if (this.#threads.size > THREADS_REMEMBERED) this.#threads.delete(oldest);
  }
}
