import { hash, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Redact } from '../../config/secrets.ts';
import type { ClientKey } from '../../jobs/client-key.ts';
import { LIMITS } from '../../jobs/limits.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import { capFields, outputCapOf } from '../../jobs/output-cap.ts';
import { messageOf } from '../../jobs/text.ts';
import { asString } from '../../providers/json.ts';
import type { ClientKeys } from '../../store/client-keys.ts';
import { isOutage } from '../../store/connection.ts';
import type { Caller } from '../caller.ts';
import type { Gate } from '../gate.ts';
import { INVALID_KEY, sendOutcome } from './client-errors.ts';
import { type ClientGate, type ClientGateOptions, clientProviderIssue, openClientGate } from './client-gate.ts';
import { Forwarder, sendError } from './forwarder.ts';
import { apiOf, passthroughOf, serveModelRoute, subagentOf, tokensOf } from './model-routes.ts';
import { Threads } from './threads.ts';
import type { WireRequest } from './wire-request.ts';

/** How soon an open call ends after its key has expired, or was deleted through another API process. */
const CHECK_KEYS_MS = 1000;

export interface ClientGatewayOptions extends ClientGateOptions {
  clientKeys: ClientKeys;
  redact: Redact;
}

interface Exchange {
  key: ClientKey;
  incoming: IncomingMessage;
  response: ServerResponse;
  /** Aborted when the client disconnects or its key is revoked. */
  cancelled: AbortController;
}

const callerOf = ({ key: { id, name, provider }, cancelled: { signal } }: Exchange, model: string): Caller => ({
  id: `${id}:${randomUUID()}`,
  fence: 0,
  clientKey: { id, name },
  priority: LIMITS.priority + 1,
  routes: [{ provider, model }],
  hasStarted: () => true,
  holdsWorkspace: () => false,
  // A call that left the queue would lose its place, so it waits for as long as any call may.
  hasUnsavedCalls: true,
  stopSignal: signal,
  abortSignal: signal,
  timed: (work) => work(),
});

/** Serves the gateway's model routes to the holders of client keys. It opens its gate only when a key needs it. */
export class ClientGateway {
  readonly #options: ClientGatewayOptions;
  readonly #threads = new Threads((part) => hash('sha1', part, 'base64'));
  /** Each open request, with a promise of its end. */
  readonly #exchanges = new Map<Exchange, Promise<void>>();
  readonly #keyCheck = setInterval(() => void this.#checkKeys().catch(() => {}), CHECK_KEYS_MS).unref();
  #opening: Promise<ClientGate> | undefined;

  constructor(options: ClientGatewayOptions) {
    this.#options = options;
  }

  /** Answers a request, whose `url` is relative to the gateway's base URL. It never rejects. */
  async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { clientKeys, redact } = this.#options;
    const cancelled = new AbortController();
    response.once('close', () => response.writableEnded || cancelled.abort());
    try {
      const key = await clientKeys.find(tokensOf(incoming));
      if (!key) return sendError(response, apiOf(incoming), 401, INVALID_KEY);
      const exchange = { key, incoming, response, cancelled };
      const served = this.#route(exchange).finally(() => this.#exchanges.delete(exchange));
      this.#exchanges.set(exchange, served);
      await served;
    } catch (error) {
      if (cancelled.signal.aborted) return;
      if (!isOutage(error)) return sendError(response, apiOf(incoming), 502, redact(messageOf(error)));
      const retry = { mayRetry: true, retryAfterSeconds: 1 };
      sendError(response, apiOf(incoming), 503, 'Sluice’s Redis is not answering. Try again shortly.', retry);
    }
  }

  /** Opens the gate now, so that a new key's first call does not wait for that while jobs' calls pass it. */
  async prepare(): Promise<void> {
    // After a failure the first call tries again, and reports the cause.
    await this.#gate().catch(() => {});
  }

  /** Ends a key's open calls. */
  revoke(id: string): void {
    for (const { key, incoming, response, cancelled } of this.#exchanges.keys()) {
      if (key.id !== id || cancelled.signal.aborted) continue;
      cancelled.abort();
      sendError(response, apiOf(incoming), 401, INVALID_KEY);
    }
  }

  /** Call this once the server has closed its connections, which cancels their calls. */
  async close(): Promise<void> {
    clearInterval(this.#keyCheck);
    await (await this.#opening?.catch(() => undefined))?.close(Promise.allSettled(this.#exchanges.values()));
  }

  async #checkKeys(): Promise<void> {
    const ids = [...new Set([...this.#exchanges.keys()].map(({ key }) => key.id))];
    if (ids.length === 0) return;
    const valid = await this.#options.clientKeys.list(ids);
    for (const id of ids) if (!valid.some((key) => key.id === id)) this.revoke(id);
  }

  async #gate(): Promise<Gate> {
    this.#opening ??= openClientGate(this.#options).catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return (await this.#opening).gate;
  }

  async #route(exchange: Exchange): Promise<void> {
    const { key, incoming, response } = exchange;
    const { config, redact } = this.#options;
    const provider = config.providers.get(key.provider);
    const issue = clientProviderIssue(config.providers, key.provider);
    if (!provider || issue) return sendError(response, apiOf(incoming), 503, `${issue}.`);
    const gate = await this.#gate();
    return serveModelRoute(incoming, response, {
      api: provider.api,
      owner: 'key',
      redact,
      call: (request) => this.#relay(gate, exchange, request),
      countTokens: ({ model }, raw) => gate.countTokens(callerOf(exchange, model), raw, passthroughOf(incoming)),
    });
  }

  async #relay(gate: Gate, exchange: Exchange, request: WireRequest): Promise<void> {
    const { key, incoming, response, cancelled } = exchange;
    const caller = callerOf(exchange, request.model);
    const thread = [key.id, request.model, incoming.headers['x-claude-code-session-id'], subagentOf(incoming)].join();
    const turn = this.#threads.turnOf(thread, request);
    const forwarder = Object.assign(new Forwarder(response, request), passthroughOf(incoming));
    const defaultCap = outputCapOf(capFields(undefined, undefined), gate.describe(caller).contextTokens);
    try {
      const result = await gate.relay(caller, {
        maxOutputTokens: request.cap ?? defaultCap,
        hasHeadroom: request.cap === undefined && !turn.wasTruncated,
        serviceTier: asString(request.body.service_tier) || undefined,
        previous: turn.previous,
        size: turn.size,
        encode: (client, params) => request.encode(params, client),
        relay: forwarder,
      });
      if (cancelled.signal.aborted) return;
      if (result.kind === 'reply') {
        turn.remember(result);
        return forwarder.finish();
      }
      if (!forwarder.hasSentHeaders()) return forwarder.fail(result.message, this.#options.redact);
      sendError(response, request.api, 500, result.message);
    } catch (error) {
      if (!(error instanceof AttemptEnded)) throw error;
      sendOutcome(response, request.api, caller.routes[0], error.outcome);
    }
  }
}
