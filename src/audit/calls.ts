import type { Tokens } from '../jobs/usage.ts';
import { asCount, asObject, asObjects, asString, isObject, type Json } from '../providers/json.ts';
import type { Transcript } from './transcript.ts';

/** One model call, however many lines and files repeat it. */
export interface Call extends Tokens {
  /** The first transcript that has it. */
  transcript: Transcript;
  requestId: string;
  at: number;
  model: string;
  /** The part of `cache_write_tokens` that is cached for an hour, which costs more. */
  hourWriteTokens: number;
  /** Whether a line has its final usage. Without one, its output is a lower bound. */
  isFinal: boolean;
  /** The files that it asked to read. */
  reads: string[];
}

/** Counts each call once. Read sessions first and forks last, because a copy belongs to the transcript that it came from. */
export class Calls {
  readonly #byId = new Map<string, Call>();
  readonly #texts = new Map<string, string>();

  all(): Iterable<Call> {
    return this.#byId.values();
  }

  /** Records one line of a reply, and returns its call. */
  add(line: Json, at: number, transcript: Transcript): Call {
    const message = asObject(line.message);
    const requestId = asString(line.requestId);
    let key = asString(message.id) || requestId || asString(line.uuid) || `${this.#byId.size}`;
    const first = this.#byId.get(key);
    if (first?.requestId && requestId && first.requestId !== requestId) {
      if (isReplay(first, transcript)) return first;
      key += `\n${requestId}`;
    }

    const call = this.#byId.get(key) ?? newCall(transcript, requestId, at, this.#intern(message.model));
    this.#byId.set(key, call);
    if (isObject(message.usage)) readUsage(call, message.usage);
    if (message.stop_reason) call.isFinal = true;
    for (const { name, input } of asObjects(message.content)) {
      const path = name === 'Read' && this.#intern(asObject(input).file_path);
      if (path && !call.reads.includes(path)) call.reads = call.reads.concat(path);
    }
    return call;
  }

  /** Every call stays in memory, so calls share one copy of each model's name and each path. */
  #intern(value: unknown): string {
    const text = asString(value);
    if (!this.#texts.has(text)) this.#texts.set(text, text);
    return this.#texts.get(text) ?? text;
  }
}

const newCall = (transcript: Transcript, requestId: string, at: number, model: string): Call => ({
  transcript,
  requestId,
  at,
  model,
  isFinal: false,
  reads: [],
  input_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  output_tokens: 0,
  hourWriteTokens: 0,
});

/** Every line of a reply repeats its usage so far, so the one with the most output is the latest. */
function readUsage(call: Call, usage: Json): void {
  const output = asCount(usage.output_tokens) ?? 0;
  if (output < call.output_tokens) return;
  call.output_tokens = output;
  call.input_tokens = asCount(usage.input_tokens) ?? 0;
  call.cache_read_tokens = asCount(usage.cache_read_input_tokens) ?? 0;
  call.cache_write_tokens = asCount(usage.cache_creation_input_tokens) ?? 0;
  call.hourWriteTokens = asCount(asObject(usage.cache_creation).ephemeral_1h_input_tokens) ?? 0;
}

/** A side question or a fork repeats its parent's replies under new request ids. Elsewhere a new id is a new call. */
const isReplay = ({ transcript: owner }: Call, transcript: Transcript): boolean =>
  owner !== transcript && transcript.kind !== 'session' && (owner.kind === 'session' || transcript.hasParentHistory);
