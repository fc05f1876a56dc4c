import type { StopReason } from '../../jobs/conversation/conversation.ts';
import type { Entry } from '../../jobs/conversation/transcript.ts';
import { NO_TOKENS, type Tokens } from '../../jobs/usage.ts';
import { asCount, asObject, asObjects, asString, type Json } from '../../providers/json.ts';

const EARLY_STOPS: Record<string, StopReason> = {
  max_tokens: 'truncated',
  pause_turn: 'paused',
  model_context_window_exceeded: 'context_full',
  refusal: 'refused',
};

const KINDS = ['input_tokens', 'cache_read_tokens', 'cache_write_tokens', 'output_tokens'] as const;
const WIRE_NAMES = ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens', 'output_tokens'];
const TOTAL_NAMES = ['inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens', 'outputTokens'];

interface PartialReply {
  id: string;
  model: string;
  content: Json[];
  usage: Json;
  stop: string;
  /** Whether the reply's `message_stop` event is still to come. */
  isStreaming: boolean;
  /** Tool results that arrived before the reply ended. */
  inputs: Entry[];
}

/**
 * Builds transcript entries from Claude Code's events, which deliver a reply one block at a time. Only the main
 * thread's stream reports output tokens, so those of subagents are known only from the totals at the end.
 */
export class TranscriptBuilder {
  readonly #provider: string;
  /** Keyed by the id of the tool call that started the subagent, or by '' for the main thread. */
  readonly #partialReplies = new Map<string, PartialReply>();
  readonly #counted = new Map<string, Tokens>();

  constructor(provider: string) {
    this.#provider = provider;
  }

  /** Returns the entries that this event completes. */
  add(event: Json): Entry[] {
    const thread = asString(event.parent_tool_use_id);
    const message = asObject(event.message);
    if (event.type === 'stream_event') return this.#addStreamEvent(thread, asObject(event.event));
    if (event.type === 'result') return this.flush();
    if (event.type === 'user') return this.#addInput(thread, message);
    if (event.type !== 'assistant' || message.model === '<synthetic>') return [];
    const earlier = this.#partialReplies.get(thread)?.id === message.id ? [] : this.#begin(thread, message, false);
    this.#partialReplies.get(thread)?.content.push(...asObjects(message.content));
    return earlier;
  }

  /** Ends all partial replies, and returns their entries. */
  flush(): Entry[] {
    return [...this.#partialReplies.keys()].flatMap((thread) => this.#end(thread));
  }

  /** The tokens in a `result` event's totals that no reply reported, by model. */
  unreportedUsage(result: Json): [model: string, tokens: Tokens][] {
    return Object.entries(asObject(result.model_usage_since_last_result)).flatMap(([model, usage]) => {
      const total = tokensIn(asObject(usage), TOTAL_NAMES);
      const counted = this.#counted.get(model) ?? this.#countedUnderAlias(result) ?? NO_TOKENS;
      const rest = tokensBy((kind) => Math.max(0, total[kind] - counted[kind]));
      return KINDS.some((kind) => rest[kind] > 0) ? [[model, rest]] : [];
    });
  }

  /** Replies and totals may use different names for a model, as when one is an alias. */
  #countedUnderAlias(result: Json): Tokens | undefined {
    const named = asObject(result.model_usage_since_last_result);
    return [...this.#counted].find(([model]) => !(model in named))?.[1];
  }

  #addStreamEvent(thread: string, event: Json): Entry[] {
    if (event.type === 'message_start') return this.#begin(thread, asObject(event.message), true);
    const reply = this.#partialReplies.get(thread);
    if (reply && event.type === 'message_delta') {
      reply.stop = asString(asObject(event.delta).stop_reason);
      for (const [name, count] of Object.entries(asObject(event.usage))) if (count) reply.usage[name] = count;
    }
    return event.type === 'message_stop' ? this.#end(thread) : [];
  }

  #addInput(thread: string, { content }: Json): Entry[] {
    const input: Entry = { type: 'input', messages: [{ role: 'user', content }] };
    const reply = this.#partialReplies.get(thread);
    if (!reply?.isStreaming) return [...this.#end(thread), input];
    reply.inputs.push(input);
    return [];
  }

  #begin(thread: string, { id, model, usage, stop_reason }: Json, isStreaming: boolean): Entry[] {
    const earlier = this.#end(thread);
    const names = { id: asString(id), model: asString(model), stop: asString(stop_reason) };
    this.#partialReplies.set(thread, { ...names, content: [], usage: asObject(usage), isStreaming, inputs: [] });
    return earlier;
  }

  #end(thread: string): Entry[] {
    const reply = this.#partialReplies.get(thread);
    if (!reply) return [];
    this.#partialReplies.delete(thread);
    const { model, content, inputs, isStreaming } = reply;
    const usage = tokensIn(reply.usage, WIRE_NAMES);
    const before = this.#counted.get(model) ?? NO_TOKENS;
    this.#counted.set(
      model,
      tokensBy((kind) => before[kind] + usage[kind]),
    );
    const stop = isStreaming && !reply.stop ? 'truncated' : (EARLY_STOPS[reply.stop] ?? 'complete');
    const messages = content.length > 0 ? [{ role: 'assistant', content }] : [];
    return [{ type: 'reply', messages, stop, provider: this.#provider, model, usage }, ...inputs];
  }
}

function tokensBy(count: (kind: keyof Tokens, index: number) => number): Tokens {
  const tokens = { ...NO_TOKENS };
  for (const [i, kind] of KINDS.entries()) tokens[kind] = count(kind, i);
  return tokens;
}

const tokensIn = (usage: Json, names: string[]): Tokens => tokensBy((_, i) => asCount(usage[names[i] ?? '']) ?? 0);
