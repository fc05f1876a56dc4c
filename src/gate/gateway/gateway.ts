import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Redact } from '../../config/secrets.ts';
import { messageOf } from '../../jobs/text.ts';
import type { Caller } from '../caller.ts';
import type { Gate } from '../gate.ts';
import { sendError } from './forwarder.ts';
import { apiOf, passthroughOf, serveModelRoute, tokensOf } from './model-routes.ts';
import { type GatewayHooks, GatewaySession } from './session.ts';

export interface GatewayAccess {
  /** The base URL, without `/v1`. */
  url: string;
  token: string;
  /** Aborted once a call has found that the attempt must end. The reason is the `AttemptEnded`. */
  ended: AbortSignal;
  /** Revokes the token. */
  close(): Promise<void>;
}

/** A model API on loopback that sends other programs' calls through the gate. Each token is valid for one attempt. */
export class Gateway {
  readonly #gate: Gate;
  readonly #redact: Redact;
  readonly #sessions = new Map<string, GatewaySession>();
  // A request is held for as long as the gate needs, so Node's own timeouts are off.
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, noDelay: true }, (incoming, response) => {
    this.#handle(incoming, response).catch((error: unknown) =>
      sendError(response, 'anthropic', 502, this.#redact(messageOf(error))),
    );
  });
  #listening: Promise<unknown> | undefined;

  constructor(gate: Gate, redact: Redact) {
    this.#gate = gate;
    this.#redact = redact;
  }

  /** A worker that only runs the built-in agent never opens a port. */
  async open(caller: Caller, hooks: GatewayHooks): Promise<GatewayAccess> {
    await (this.#listening ??= once(this.#server.listen(0, '127.0.0.1'), 'listening'));
    const token = `sluice-${randomBytes(24).toString('base64url')}`;
    const session = new GatewaySession(this.#gate, caller, hooks, this.#redact);
    this.#sessions.set(token, session);
    const close = (): Promise<void> => {
      this.#sessions.delete(token);
      return session.close();
    };
    return {
      url: `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`,
      token,
      ended: session.ended,
      close,
    };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const session = tokensOf(incoming)
      .map((token) => this.#sessions.get(token))
      .find(Boolean);
    if (!session || session.caller.abortSignal.aborted)
      return sendError(response, apiOf(incoming), 401, 'This token does not belong to a running attempt.');
    return serveModelRoute(incoming, response, {
      api: this.#gate.describe(session.caller).api,
      owner: 'job',
      redact: this.#redact,
      call: (request) => session.serve(request, incoming, response),
      countTokens: (_request, raw) => this.#gate.countTokens(session.caller, raw, passthroughOf(incoming)),
    });
  }
}
