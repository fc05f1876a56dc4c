import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { StreamAccumulator } from '../dialects/dialect.ts';
import { isErrorEnvelope } from '../errors/envelope.ts';
import { isObject, parseJson } from '../json.ts';
import type { Metering, Reply, SendOptions } from '../types.ts';

export type ReadResult =
  | { kind: 'reply'; reply: Reply }
  /** The provider reported an error after its 200. */
  | { kind: 'error'; body: unknown }
  | { kind: 'broken'; problem: string };

const ADDRESS_HINT = "If this persists, check the provider's base_url and api.";

/** Reads the body of a 200, however it is chunked: a stream of events, or JSON from a server that does not stream. */
export class ReplyReader {
  readonly #accumulator: StreamAccumulator;
  readonly #decoder = new StringDecoder('utf8');
  readonly #parser = createParser({ onEvent: (event) => this.#onEvent(event) });
  /** Detected from the first character, because local servers and gateways send wrong content types. */
  #format: 'unknown' | 'events' | 'json' = 'unknown';
  #json = '';
  #sawEvent = false;
  #failure: ReadResult | undefined;
  #onInputRead: SendOptions['onInputRead'];

  constructor(accumulator: StreamAccumulator, onInputRead?: SendOptions['onInputRead']) {
    this.#accumulator = accumulator;
    this.#onInputRead = onInputRead;
  }

  /** The outcome is known. Only usage may still follow. */
  get isFinal(): boolean {
    return this.#failure !== undefined || this.#accumulator.isDone;
  }

  get isStream(): boolean {
    return this.#format === 'events';
  }

  push(chunk: Buffer): void {
    let text = this.#decoder.write(chunk);
    if (this.#format === 'unknown') {
      // DeepSeek sends blank lines while a request waits.
      text = text.trimStart();
      if (text === '') return;
      this.#format = text[0] === '{' || text[0] === '[' ? 'json' : 'events';
    }
    if (this.#format === 'json') this.#json += text;
    else this.#parser.feed(text);
  }

  /** Call once, at the end of the body. */
  end(): ReadResult & { metering: Metering | undefined } {
    if (this.#format === 'json') this.#onBody(parseJson(this.#json));
    // Some servers leave out the last blank line. An event that was cut short is not JSON, and so adds nothing.
    else this.#parser.feed('\n\n');
    return { metering: this.#accumulator.metering(), ...this.#outcome() };
  }

  #outcome(): ReadResult {
    if (this.#failure) return this.#failure;
    if (this.#accumulator.isDone) return { kind: 'reply', reply: this.#accumulator.reply() };
    if (this.#sawEvent) return { kind: 'broken', problem: 'The stream ended before the reply did.' };
    const what = this.#format === 'unknown' ? 'an empty body' : 'a body that holds no reply';
    return { kind: 'broken', problem: `The provider answered 200 with ${what}. ${ADDRESS_HINT}` };
  }

  #onBody(body: unknown): void {
    const first = Array.isArray(body) ? (body[0] as unknown) : body;
    if (!isObject(first)) return;
    this.#accumulator.load(first);
    this.#noteError(isErrorEnvelope(first) ? first : this.#accumulator.error);
  }

  #onEvent({ event, data }: EventSourceMessage): void {
    this.#sawEvent = true;
    if (data === '' || event === 'ping' || data.startsWith('[DONE]')) return;
    const payload = parseJson(data);
    if (isObject(payload)) {
      this.#accumulator.add(payload);
      this.#noteError(event === 'error' || isErrorEnvelope(payload) ? payload : this.#accumulator.error);
      if (this.#onInputRead && !this.#failure && this.#accumulator.showsInputRead(payload)) {
        this.#onInputRead(this.#accumulator.metering());
        this.#onInputRead = undefined;
      }
    } else if (event === 'error' || Array.isArray(payload)) {
      this.#noteError(payload ?? data);
    } else if (!this.#accumulator.isDone) {
      // Skipping the event could drop text from a file that the model is writing.
      this.#failure ??= { kind: 'broken', problem: 'The stream was cut or garbled in the middle of an event.' };
    }
  }

  #noteError(body: unknown): void {
    if (body !== undefined) this.#failure ??= { kind: 'error', body };
  }
}
