import type { ServerResponse } from 'node:http';
import type { Api } from '../../jobs/conversation/conversation.ts';
import { dialectOf } from '../../providers/dialects/dialects.ts';
import type { ResponseHeaders } from '../../providers/rate-limit-headers.ts';
import type { Passthrough } from '../../providers/types.ts';
import type { WireRequest } from './wire-request.ts';

/** Rate-limit headers are not forwarded: the gate already obeys them, so a program that did too would wait twice. */
const FORWARDED_HEADERS = ['content-type', 'request-id', 'x-request-id'];
const USAGE_ONLY_EVENT = /^data: *\{.*"choices": *\[\].*\r?\n\r?\n/gm;

/** Sends an error of the gateway's own. Unless `mayRetry` is set, it tells the SDKs and Claude Code not to retry. */
export function sendError(
  response: ServerResponse,
  api: Api,
  status: number,
  message: string,
  { mayRetry = false, retryAfterSeconds }: { mayRetry?: boolean; retryAfterSeconds?: number } = {},
): void {
  if (response.writableEnded) return;
  if (retryAfterSeconds && !response.headersSent) response.setHeader('retry-after', retryAfterSeconds);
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
  // If the stream just ended, Claude Code would run the tool calls that it had received so far.
  else response.end(dialect.errorEvent(body));
}

/**
 * Streams one upstream response to the program. Until the first event is sent, the gate can retry without the program
 * noticing. The last event is held until `finish`, so that a reply is saved before the program acts on it.
 */
export class Forwarder implements Omit<Passthrough, 'headers' | 'search'> {
  readonly #response: ServerResponse;
  readonly #request: WireRequest;
  #headers: ResponseHeaders = {};
  #isStream = false;
  #pending: Buffer[] = [];
  #errorResponse: { status: number; headers: ResponseHeaders; text: string } | undefined;

  constructor(response: ServerResponse, request: WireRequest) {
    this.#response = response;
    this.#request = request;
  }

  hasSentHeaders(): boolean {
    return this.#response.headersSent;
  }

  onOpen(headers: ResponseHeaders): void {
    this.#headers = headers;
    this.#isStream = headers['content-type']?.includes('text/event-stream') ?? false;
    [this.#pending, this.#errorResponse] = [[], undefined];
  }

  onData(chunk: Buffer, isFinal: boolean): void {
    if (this.#response.writableEnded) return;
    this.#pending.push(chunk);
    if (!this.#isStream || isFinal || !chunk.includes('\n')) return;
    const bytes = Buffer.concat(this.#pending);
    const [plain, windows] = [bytes.lastIndexOf('\n\n'), bytes.lastIndexOf('\n\r\n')];
    const end = Math.max(plain < 0 ? 0 : plain + 2, windows < 0 ? 0 : windows + 3);
    this.#pending = [bytes.subarray(end)];
    if (end > 0) this.#open(200, this.#headers).write(bytes.subarray(0, end));
  }

  onErrorResponse(status: number, headers: ResponseHeaders, text: string): void {
    this.#errorResponse = { status, headers, text };
  }

  finish(): void {
    const rest = Buffer.concat(this.#pending);
    this.#open(200, this.#headers).end(this.#request.lacksUsage ? rest.toString().replace(USAGE_ONLY_EVENT, '') : rest);
  }

  /**
   * Forwards the provider's error unchanged, because programs match its text to compact a conversation or drop a beta.
   */
  fail(message: string, redact: (text: string) => string): void {
    const errorResponse = !this.hasSentHeaders() && this.#errorResponse;
    if (!errorResponse) return sendError(this.#response, this.#request.api, 400, message);
    // A bad request can be reported as a 401, a 429 or a 500, which a program would otherwise retry for minutes.
    if (errorResponse.status !== 400) this.#response.setHeader('x-should-retry', 'false');
    this.#open(errorResponse.status, errorResponse.headers).end(redact(errorResponse.text));
  }

  #open(status: number, headers: ResponseHeaders): ServerResponse {
    if (this.hasSentHeaders()) return this.#response;
    return this.#response.writeHead(
      status,
      Object.fromEntries(FORWARDED_HEADERS.flatMap((name) => (headers[name] ? [[name, headers[name]]] : []))),
    );
  }
}
