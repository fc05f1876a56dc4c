import type { Api, Message } from '../../jobs/conversation/conversation.ts';
import type { ModelSettings } from '../../jobs/fields/settings.ts';
import { dialectOf } from '../../providers/dialects/dialects.ts';
import { MIN_THINKING_TOKENS } from '../../providers/dialects/effort.ts';
import { asCount, asObject, asObjects, asString, type Json } from '../../providers/json.ts';
import type { ProviderClient } from '../../providers/types.ts';
import type { CallParams } from '../request.ts';

const withoutBreakpoints = (name: string, value: unknown): unknown => (name === 'cache_control' ? undefined : value);

/** A request that another program wrote. It goes upstream byte for byte, unless the gate or a setting needs a change. */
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

  /**
   * The total output cap of all choices, or undefined if it is unbounded. It assumes the worst, because a server may
   * obey either of two cap fields, or accept one that is not a number.
   */
  get cap(): number | undefined {
    const caps = this.#capFields.map((field) => asCount(this.body[field]) || Infinity);
    const most = Math.max(...caps) * (asCount(this.body.n ?? 1) === undefined ? Infinity : this.#choices);
    return Number.isFinite(most) ? most : undefined;
  }

  get messages(): Message[] {
    const { messages, input } = this.body;
    return typeof input === 'string' ? [{ role: 'user', content: input }] : asObjects(messages ?? input);
  }

  /** A Chat stream reports usage only on request. The gateway then requests it, and hides it from the program. */
  get lacksUsage(): boolean {
    return (
      dialectOf(this.api).needsUsageOption &&
      this.body.stream === true &&
      asObject(this.body.stream_options).include_usage !== true
    );
  }

  /** The request's fields and messages as text, so that new ones can be told from those of an earlier request. */
  parts(): string[] {
    const { messages: _messages, input: _input, ...rest } = this.body;
    return [...Object.entries(rest), ...this.messages.entries()].map((part) =>
      JSON.stringify(part, withoutBreakpoints),
    );
  }

  encode(
    { model, cap, budgeted }: CallParams,
    client: Pick<ProviderClient, 'hostname' | 'adapt'>,
    settings?: ModelSettings,
  ): Buffer {
    let body = this.body;
    if (model !== this.model) body = { ...body, model };
    if (this.lacksUsage) body = { ...body, stream_options: { ...asObject(body.stream_options), include_usage: true } };
    const mustCap = this.cap === undefined ? budgeted : cap < this.cap;
    if (mustCap) body = { ...body, ...this.#cappedAt(cap, model, client.hostname) };
    body = client.adapt(body, { model, maxOutputTokens: cap, settings });
    return body === this.body ? this.#raw : Buffer.from(JSON.stringify(body));
  }

  /** The fields to change so that the request stays within `cap`. */
  #cappedAt(cap: number, model: string, hostname: string): Json {
    const usualField = dialectOf(this.api).outputCapField({ model, hostname });
    const each = Math.max(1, Math.floor(cap / this.#choices));
    const changes: Json = {};
    for (const field of this.#capFields.length > 0 ? this.#capFields : [usualField]) {
      changes[field] = Math.min(each, asCount(this.body[field]) || each);
    }
    if ('n' in this.body) changes.n = this.#choices;
    const thinking = asObject(this.body.thinking);
    if ((asCount(thinking.budget_tokens) ?? 0) >= cap) {
      changes.thinking = cap > MIN_THINKING_TOKENS ? { ...thinking, budget_tokens: cap - 1 } : undefined;
    }
    return changes;
  }

  get #choices(): number {
    return asCount(this.body.n) || 1;
  }

  get #capFields(): string[] {
    return dialectOf(this.api).outputCapFields.filter((field) => (this.body[field] ?? null) !== null);
  }
}
