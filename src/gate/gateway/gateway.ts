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
import { refuse } from './forwarder.ts';
import { type GatewayHooks, GatewaySession, passingOf } from './session.ts';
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
  /** With no `/v1`. */
  url: string;
  token: string;
  /** Aborted, with the `AttemptOver`, once a call has found that the attempt must end. */
  ended: AbortSignal;
  /** Voids the token. */
  close(): Promise<void>;
}

/** The gate's face for other programs: a provider on loopback, whose keys are good for one attempt each. */
export class Gateway {
  readonly #gate: Gate;
  readonly #redact: Redact;
  readonly #passes = new Map<string, GatewaySession>();
  // A request is held for as long as the gate needs, so Node's own timeouts are off.
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, noDelay: true }, (incoming, response) => {
    this.#handle(incoming, response).catch((error: unknown) =>
      refuse(response, 'anthropic', 502, this.#redact(messageOf(error))),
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
    const pass = new GatewaySession(this.#gate, caller, hooks, this.#redact);
    this.#passes.set(token, pass);
    const close = (): Promise<void> => {
      this.#passes.delete(token);
      return pass.close();
    };
    return { url: `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`, token, ended: pass.ended, close };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = '', headers } = incoming;
    const path = url.replace(/\?.*/, '').replace(/^(\/v1)+/, '');
    const api = ROUTES.get(path);
    const tokens = [headers['x-api-key']?.toString(), headers.authorization?.replace(/^Bearer +/i, '')];
    const pass = tokens.map((token) => this.#passes.get(token ?? '')).find(Boolean);
    if (!pass || pass.caller.dropped.aborted)
      return refuse(response, api ?? 'anthropic', 401, 'This token is not that of a running attempt.');
    if (!api || method !== 'POST')
      return refuse(response, 'anthropic', 404, `The gateway takes POST to /v1 and ${[...ROUTES.keys()].join(', ')}.`);

    const spoken = this.#gate.describe(pass.caller).api;
    if (api !== spoken) {
      return refuse(
        response,
        api,
        400,
        `This job's provider has api = "${spoken}", and the gateway does not translate "${api}". Give the job another provider.`,
      );
    }
    const raw = await readBody(incoming);
    if (!raw) return refuse(response, api, 413, `A request can be at most ${MAX_REQUEST_BYTES / 2 ** 20} MiB.`);
    const body = parseJson(raw.toString());
    if (!isObject(body) || !name.safeParse(body.model).success)
      return refuse(response, api, 400, `Send uncompressed JSON with a \`model\`, at most ${MAX_DEPTH} levels deep.`);

    if (!path.endsWith('count_tokens')) return pass.serve(new WireRequest(api, raw, body), incoming, response);
    const { status, text } = await this.#gate.countTokens(pass.caller, raw, passingOf(incoming));
    // A program can do without the count, and must not learn of a limit from it.
    response
      .writeHead(status === 429 || status >= 500 ? 404 : status, { 'content-type': 'application/json' })
      .end(this.#redact(text));
  }
}

/** Undefined if it is too large. */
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
