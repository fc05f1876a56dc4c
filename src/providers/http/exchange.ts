import type { Dispatcher } from 'undici';
import type { StreamAccumulator } from '../dialects/dialect.ts';
import { classify } from '../errors/classify.ts';
import { readEnvelope } from '../errors/envelope.ts';
import { networkFailure } from '../errors/network-failure.ts';
import { parseJson } from '../json.ts';
import { type ResponseHeaders, readLimits, readQuota } from '../rate-limit-headers.ts';
import type { CallResult, Failure, Metering, SendOptions } from '../types.ts';
import { ReplyReader } from './reply-reader.ts';

/** A stream spends up to 400 bytes on a token, so this leaves room for the longest replies that models write. */
export const MAX_REPLY_BYTES = 64 * 2 ** 20;
const MAX_ERROR_BYTES = 64 * 2 ** 10;
/** How long a finished stream may stay open in silence. Closing it at once would lose the usage and the connection. */
const LINGER_MS = 2000;

/** What all calls to one endpoint share. */
export interface EndpointContext {
  /** Where calls go, for messages. */
  destination: string;
  hostname: string;
  createAccumulator(): StreamAccumulator;
  /** Makes the provider's text safe to show. */
  sanitize: (text: string) => string;
}

/** One request and its response. As an undici handler it needs no stream objects, which matters on the hot path. */
export class Exchange implements Dispatcher.DispatchHandlers {
  readonly #context: EndpointContext;
  readonly #options: SendOptions;
  readonly #resolve: (result: CallResult) => void;
  readonly #onAbort = (): void => this.#stop('The call was cancelled.');

  /** Set once the request has a connection. Until then the provider has received nothing. */
  #abortRequest: (() => void) | undefined;
  #settled = false;
  #linger: NodeJS.Timeout | undefined;
  #status = 0;
  #rawHeaders: Buffer[] = [];
  #bytes = 0;
  #reader: ReplyReader | undefined;
  readonly #errorBody: Buffer[] = [];

  constructor(context: EndpointContext, options: SendOptions, resolve: (result: CallResult) => void) {
    this.#context = context;
    this.#options = options;
    this.#resolve = resolve;
  }

  start(dispatcher: Dispatcher, request: Dispatcher.DispatchOptions): void {
    if (this.#options.signal.aborted) return this.#onAbort();
    this.#options.signal.addEventListener('abort', this.#onAbort);
    try {
      dispatcher.dispatch(request, this);
    } catch (error) {
      this.onError(error as Error);
    }
  }

  onConnect(abort: () => void): void {
    if (this.#settled) abort();
    else this.#abortRequest = abort;
  }

  onHeaders(status: number, raw: Buffer[]): boolean {
    if (status < 200) return true;
    this.#status = status;
    this.#rawHeaders = raw;
    if (status < 300) this.#reader = new ReplyReader(this.#context.createAccumulator(), this.#options.onInputRead);
    if (this.#reader) this.#options.passthrough?.onOpen(this.#headers);
    this.#options.onHeaders?.(
      status,
      () => readLimits(this.#headers, Date.now()),
      () => readQuota(this.#headers, Date.now()),
    );
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.#settled) return true;
    this.#bytes += chunk.length;
    if (this.#reader) this.#reader.push(chunk);
    else this.#errorBody.push(chunk);
    if (this.#reader) this.#options.passthrough?.onData(chunk, this.#reader.isFinal);

    if (this.#bytes > (this.#reader ? MAX_REPLY_BYTES : MAX_ERROR_BYTES)) {
      this.#stop(`The response passed ${MAX_REPLY_BYTES / 2 ** 20} MiB without ending.`);
    } else if (this.#reader?.isFinal) {
      this.#linger = this.#linger?.refresh() ?? setTimeout(() => this.#stop('The stream was left open.'), LINGER_MS);
    }
    return true;
  }

  onComplete(): void {
    this.#settle(undefined);
  }

  onError(error: Error): void {
    if (!this.#settled) this.#settle(networkFailure(error, this.#context.destination, this.#context.sanitize));
  }

  /** Parsed on demand, because most responses need no headers. */
  get #headers(): ResponseHeaders {
    return parseHeaders(this.#rawHeaders);
  }

  #stop(message: string): void {
    this.#settle({ class: 'transient', message });
    this.#abortRequest?.();
  }

  #settle(interruption: Failure | undefined): void {
    if (this.#settled) return;
    this.#settled = true;
    clearTimeout(this.#linger);
    this.#options.signal.removeEventListener('abort', this.#onAbort);
    this.#resolve(this.#result(interruption));
  }

  /** What was received takes precedence over how the connection ended, because a complete reply is paid for. */
  #result(interruption: Failure | undefined): CallResult {
    if (this.#reader) {
      const reading = this.#reader.end();
      const { metering } = reading;
      if (reading.kind === 'reply') return { ok: true, reply: reading.reply, metering };
      if (reading.kind === 'error') {
        const failure = this.#classify(reading.body);
        return this.#failed(failure, metering !== undefined || !isUnbilled(failure, this.#reader), metering);
      }
      const failure = interruption ?? { class: 'transient', message: reading.problem };
      return this.#failed({ ...failure, status: this.#status }, true, metering);
    }
    if (this.#status === 0 && interruption) return this.#failed(interruption, this.#abortRequest !== undefined);
    const text = Buffer.concat(this.#errorBody).toString('utf8', 0, MAX_ERROR_BYTES);
    this.#options.passthrough?.onErrorResponse(this.#status, this.#headers, text);
    return this.#failed(this.#classify(parseJson(text) ?? text), false);
  }

  #classify(body: unknown): Failure {
    const { hostname, sanitize } = this.#context;
    const response = { status: this.#status, headers: this.#headers, envelope: readEnvelope(body), hostname };
    return classify(response, Date.now(), sanitize);
  }

  #failed(failure: Failure, started: boolean, metering?: Metering): CallResult {
    return { ok: false, failure, started, metering };
  }
}

/** Some providers refuse with a 200: MiniMax in a plain body, and OpenAI's flex tier inside a stream. */
const isUnbilled = (failure: Failure, reader: ReplyReader): boolean =>
  failure.class === 'no_capacity' || (!reader.isStream && (failure.class === 'rate' || failure.class === 'quota'));

function parseHeaders(raw: Buffer[]): ResponseHeaders {
  const headers: Record<string, string | undefined> = {};
  for (let index = 0; index < raw.length; index += 2) {
    headers[String(raw[index]).toLowerCase()] = raw[index + 1]?.toString('latin1').trim();
  }
  return headers;
}
