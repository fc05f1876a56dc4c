import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { StreamAccumulator } from '../dialects/dialect.ts';
import { isEnvelope } from '../errors/envelope.ts';
import { isObject, parseJson } from '../json.ts';
import type { Metering, Reply } from '../types.ts';

export type Reading =
  | { kind: 'reply'; reply: Reply }
  /** The provider reported an error after its 200. */
  | { kind: 'error'; body: unknown }
  | { kind: 'broken'; problem: string };

const WRONG_ADDRESS = "If this persists, check the provider's base_url and api.";

/** Reads the body of a 200, however it is chunked: a stream of events, or JSON from a server that does not stream. */
export class ReplyReader {
  readonly #draft: StreamAccumulator;
  readonly #decoder = new StringDecoder('utf8');
  readonly #parser = createParser({ onEvent: (event) => this.#onEvent(event) });
  /** Told from the first character, because local servers and gateways mislabel their content. */
  #format: 'unknown' | 'events' | 'json' = 'unknown';
  #json = '';
  #sawEvent = false;
  #fault: Reading | undefined;

  constructor(draft: StreamAccumulator) {
    this.#draft = draft;
  }

  /** The outcome is known. Only usage may still follow. */
  get decided(): boolean {
    return this.#fault !== undefined || this.#draft.whole;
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

  /** Call once, when no more will come. */
  end(): Reading & { metering: Metering | undefined } {
    if (this.#format === 'json') this.#onBody(parseJson(this.#json));
    // Some servers leave out the last blank line. An event that was cut short is not JSON, and so adds nothing.
    else this.#parser.feed('\n\n');
    return { metering: this.#draft.metering(), ...this.#outcome() };
  }

  #outcome(): Reading {
    if (this.#fault) return this.#fault;
    if (this.#draft.whole) return { kind: 'reply', reply: this.#draft.reply() };
    if (this.#sawEvent) return { kind: 'broken', problem: 'The stream ended before the reply did.' };
    const what = this.#format === 'unknown' ? 'an empty body' : 'a body that holds no reply';
    return { kind: 'broken', problem: `The provider answered 200 with ${what}. ${WRONG_ADDRESS}` };
  }

  #onBody(body: unknown): void {
    const first = Array.isArray(body) ? (body[0] as unknown) : body;
    if (!isObject(first)) return;
    this.#draft.load(first);
    this.#noteError(isEnvelope(first) ? first : this.#draft.error);
  }

  #onEvent({ event, data }: EventSourceMessage): void {
    this.#sawEvent = true;
    if (data === '' || event === 'ping' || data.startsWith('[DONE]')) return;
    const payload = parseJson(data);
    if (isObject(payload)) {
      this.#draft.add(payload);
      this.#noteError(event === 'error' || isEnvelope(payload) ? payload : this.#draft.error);
    } else if (event === 'error' || Array.isArray(payload)) {
      this.#noteError(payload ?? data);
    } else if (!this.#draft.whole) {
      // Skipping it could leave a hole in a file that the model is writing.
      this.#fault ??= { kind: 'broken', problem: 'The stream was cut or garbled in the middle of an event.' };
    }
  }

  #noteError(body: unknown): void {
    if (body !== undefined) this.#fault ??= { kind: 'error', body };
  }
}
