import type { ServerResponse } from 'node:http';
import type { Api } from '../../jobs/conversation.ts';
import { dialectOf } from '../../providers/dialects/dialects.ts';
import type { ResponseHeaders } from '../../providers/rate-limit-headers.ts';
import type { Passing } from '../../providers/types.ts';
import type { WireRequest } from './wire-request.ts';

/** The limit headers are left out: they are the gate's business, and a program that heeded them would wait twice. */
const KEPT_HEADERS = ['content-type', 'request-id', 'x-request-id'];
const USAGE_ONLY_EVENT = /^data: *\{.*"choices": *\[\].*\r?\n\r?\n/gm;

/** An answer of the gateway's own. Unless `mayRetry`, it tells the SDKs and Claude Code not to ask again. */
export function refuse(
  response: ServerResponse,
  api: Api,
  status: number,
  message: string,
  { mayRetry = false } = {},
): void {
  const type =
    status === 401
      ? 'authentication_error'
      : status === 429
        ? 'rate_limit_error'
        : status < 500
          ? 'invalid_request_error'
          : 'api_error';
  const dialect = dialectOf(api);
  const body = JSON.stringify(dialect.errorBody(type, message));
  if (!response.headersSent)
    response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': `${mayRetry}` }).end(body);
  // A stream that merely stopped would have Claude Code run the tool calls that it had so far.
  else response.end(dialect.errorEvent(body));
}

/**
 * Carries one upstream response to the program, each event as it arrives. Until the first has gone out, the gate can
 * still try again unseen. The last waits for `finish`, so that a reply is saved before the program acts on it.
 */
export class Forwarder implements Omit<Passing, 'headers' | 'search'> {
  readonly #response: ServerResponse;
  readonly #request: WireRequest;
  #headers: ResponseHeaders = {};
  #isStream = false;
  #pending: Buffer[] = [];
  #refusal: { status: number; headers: ResponseHeaders; text: string } | undefined;

  constructor(response: ServerResponse, request: WireRequest) {
    this.#response = response;
    this.#request = request;
  }

  hasBegun(): boolean {
    return this.#response.headersSent;
  }

  onOpen(headers: ResponseHeaders): void {
    this.#headers = headers;
    this.#isStream = headers['content-type']?.includes('text/event-stream') ?? false;
    [this.#pending, this.#refusal] = [[], undefined];
  }

  onData(chunk: Buffer, isDecided: boolean): void {
    this.#pending.push(chunk);
    if (!this.#isStream || isDecided || !chunk.includes('\n')) return;
    const bytes = Buffer.concat(this.#pending);
    const [plain, windows] = [bytes.lastIndexOf('\n\n'), bytes.lastIndexOf('\n\r\n')];
    const end = Math.max(plain < 0 ? 0 : plain + 2, windows < 0 ? 0 : windows + 3);
    this.#pending = [bytes.subarray(end)];
    if (end > 0) this.#open(200, this.#headers).write(bytes.subarray(0, end));
  }

  onRefusal(status: number, headers: ResponseHeaders, text: string): void {
    this.#refusal = { status, headers, text };
  }

  finish(): void {
    const rest = Buffer.concat(this.#pending);
    this.#open(200, this.#headers).end(this.#request.lacksUsage ? rest.toString().replace(USAGE_ONLY_EVENT, '') : rest);
  }

  /** Programs match the provider's own words, to compact a conversation or drop a beta, so those go back unchanged. */
  fail(message: string, redact: (text: string) => string): void {
    const refusal = !this.hasBegun() && this.#refusal;
    if (!refusal) return refuse(this.#response, this.#request.api, 400, message);
    // A fault of the request can come as a 401, a 429 or a 500, which a program would otherwise repeat for minutes.
    if (refusal.status !== 400) this.#response.setHeader('x-should-retry', 'false');
    this.#open(refusal.status, refusal.headers).end(redact(refusal.text));
  }

  #open(status: number, headers: ResponseHeaders): ServerResponse {
    if (this.hasBegun()) return this.#response;
    return this.#response.writeHead(
      status,
      Object.fromEntries(KEPT_HEADERS.flatMap((name) => (headers[name] ? [[name, headers[name]]] : []))),
    );
  }
}
