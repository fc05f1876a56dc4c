import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Redact } from '../../config/secrets.ts';
import type { Api } from '../../jobs/conversation.ts';
import { name } from '../../jobs/settings.ts';
import { messageOf } from '../../jobs/text.ts';
import { isObject, MAX_DEPTH, parseJson } from '../../providers/json.ts';
import type { Caller } from '../caller.ts';
import type { Gate } from '../gate.ts';
import { sendError } from './forwarder.ts';
import { type GatewayHooks, GatewaySession, passthroughOf } from './session.ts';
import { WireRequest } from './wire-request.ts';

const ROUTES = new Map<string, Api>([
  ['/messages', 'anthropic'],
  ['/messages/count_tokens', 'anthropic'],
  ['/chat/completions', 'openai-chat'],
  ['/responses', 'openai-responses'],
]);
/** Twice what Anthropic takes. */
const MAX_REQUEST_BYTES = 64 * 2 ** 20;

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
    const { method, url = '', headers } = incoming;
    const path = url.replace(/\?.*/, '').replace(/^(\/v1)+/, '');
    const api = ROUTES.get(path);
    const tokens = [headers['x-api-key']?.toString(), headers.authorization?.replace(/^Bearer +/i, '')];
    const session = tokens.map((token) => this.#sessions.get(token ?? '')).find(Boolean);
    if (!session || session.caller.abortSignal.aborted)
      return sendError(response, api ?? 'anthropic', 401, 'This token does not belong to a running attempt.');
    if (!api || method !== 'POST')
      return sendError(
        response,
        'anthropic',
        404,
        `The gateway takes POST to /v1 and ${[...ROUTES.keys()].join(', ')}.`,
      );

    const providerApi = this.#gate.describe(session.caller).api;
    if (api !== providerApi) {
      return sendError(
        response,
        api,
        400,
        `This job's provider has api = "${providerApi}", and the gateway does not translate "${api}". Give the job another provider.`,
      );
    }
    const raw = await readBody(incoming);
    if (!raw) return sendError(response, api, 413, `A request can be at most ${MAX_REQUEST_BYTES / 2 ** 20} MiB.`);
    const body = parseJson(raw.toString());
    if (!isObject(body) || !name.safeParse(body.model).success)
      return sendError(
        response,
        api,
        400,
        `Send uncompressed JSON with a \`model\`, at most ${MAX_DEPTH} levels deep.`,
      );

    if (!path.endsWith('count_tokens')) return session.serve(new WireRequest(api, raw, body), incoming, response);
    const { status, text } = await this.#gate.countTokens(session.caller, raw, passthroughOf(incoming));
    // A throttle or server error becomes a 404, because a program can do without the count and must not back off.
    response
      .writeHead(status === 429 || status >= 500 ? 404 : status, { 'content-type': 'application/json' })
      .end(this.#redact(text));
  }
}

/** Returns undefined if the body is too large. */
async function readBody(incoming: IncomingMessage): Promise<Buffer | undefined> {
  if (Number(incoming.headers['content-length']) > MAX_REQUEST_BYTES) return undefined;
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > MAX_REQUEST_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, length);
}
