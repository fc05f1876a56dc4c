import type { Api, Message } from '../../jobs/conversation.ts';
import { asCount, asObject, asObjects, asString, type Json } from '../../providers/json.ts';
import { outputCapField } from '../../providers/openai-chat.ts';
import type { Terms } from '../errand.ts';

const CAP_FIELDS: Record<Api, [string, ...string[]]> = {
  anthropic: ['max_tokens'],
  'openai-chat': ['max_tokens', 'max_completion_tokens'],
  'openai-responses': ['max_output_tokens'],
};
const LEAST_THINKING_TOKENS = 1024;

const withoutBreakpoints = (name: string, value: unknown): unknown => (name === 'cache_control' ? undefined : value);

/** A request that another program wrote. It goes upstream byte for byte, unless the gate's terms need a change. */
export class WireRequest {
  readonly api: Api;
  readonly body: Json;
  readonly #raw: Buffer;

  constructor(api: Api, raw: Buffer, body: Json) {
    this.api = api;
    this.#raw = raw;
    this.body = body;
  }

  get model(): string {
    return asString(this.body.model);
  }

  /** For all of its choices together. A server may heed either of two caps, or read one that is not a number. */
  get cap(): number | undefined {
    const caps = this.#capFields.map((field) => asCount(this.body[field]) || Infinity);
    const most = Math.max(...caps) * (asCount(this.body.n ?? 1) === undefined ? Infinity : this.#choices);
    return Number.isFinite(most) ? most : undefined;
  }

  get messages(): Message[] {
    const { messages, input } = this.body;
    return typeof input === 'string' ? [{ role: 'user', content: input }] : asObjects(messages ?? input);
  }

  /** A Chat stream has no usage unless it is asked for, so the gateway asks, and keeps the answer to itself. */
  get lacksUsage(): boolean {
    return (
      this.api === 'openai-chat' &&
      this.body.stream === true &&
      asObject(this.body.stream_options).include_usage !== true
    );
  }

  /** Its pieces as text, so that those which an earlier request had too can be told from new ones. */
  parts(): string[] {
    const { messages: _messages, input: _input, ...rest } = this.body;
    return [...Object.entries(rest), ...this.messages.entries()].map((part) =>
      JSON.stringify(part, withoutBreakpoints),
    );
  }

  encode({ model, cap, budgeted }: Terms, hostname: string): Buffer {
    const mustCap = this.cap === undefined ? budgeted : cap < this.cap;
    if (model === this.model && !mustCap && !this.lacksUsage) return this.#raw;

    const body: Json = { ...this.body, model };
    if (this.lacksUsage) body.stream_options = { ...asObject(body.stream_options), include_usage: true };
    return Buffer.from(JSON.stringify(mustCap ? { ...body, ...this.#cappedAt(cap, model, hostname) } : body));
  }

  /** The fields that must change for it to keep within `cap`. */
  #cappedAt(cap: number, model: string, hostname: string): Json {
    const usualField = this.api === 'openai-chat' ? outputCapField(model, hostname) : CAP_FIELDS[this.api][0];
    const each = Math.max(1, Math.floor(cap / this.#choices));
    const changes: Json = {};
    for (const field of this.#capFields.length > 0 ? this.#capFields : [usualField]) {
      changes[field] = Math.min(each, asCount(this.body[field]) || each);
    }
    if ('n' in this.body) changes.n = this.#choices;
    const thinking = asObject(this.body.thinking);
    if ((asCount(thinking.budget_tokens) ?? 0) >= cap) {
      changes.thinking = cap > LEAST_THINKING_TOKENS ? { ...thinking, budget_tokens: cap - 1 } : undefined;
    }
    return changes;
  }

  get #choices(): number {
    return asCount(this.body.n) || 1;
  }

  get #capFields(): string[] {
    return CAP_FIELDS[this.api].filter((field) => (this.body[field] ?? null) !== null);
  }
}
