import type { MessagePart, StopReason, ToolSpec } from '../../jobs/conversation/conversation.ts';
import { memoizeWeak } from '../../jobs/conversation/encoded.ts';
import type { ServiceTier } from '../../jobs/fields/settings.ts';
import { NO_TOKENS } from '../../jobs/usage.ts';
import { asCost, asCount, asObject, asObjects, asString, isBlank, isObject, type Json } from '../json.ts';
import { blocksOf, CACHE_CONTROL, prefixSplitter, withLastBreakpoint } from '../prompt-cache.ts';
import type { History, Metering, Reply } from '../types.ts';
import { renderParts, sendableText, textOf } from './content.ts';
import type { Dialect, StreamAccumulator } from './dialect.ts';
import { anthropicEffort } from './effort.ts';
import { errorOfStop, stopOf } from './stop-reasons.ts';
import { argumentsObject, inputOf, rawArguments, toolName, uniqueId } from './tool-calls.ts';

/** Anthropic's `auto` uses priority capacity where the account has some. It has no flex tier. */
const SERVICE_TIERS: Partial<Record<ServiceTier, string>> = {
  auto: 'auto',
  priority: 'auto',
  default: 'standard_only',
  standard_only: 'standard_only',
};

/** The field that each kind of delta extends, in the delta and in its block alike. */
const DELTA_FIELDS: ReadonlyMap<unknown, string> = new Map([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['signature_delta', 'signature'],
  ['input_json_delta', 'partial_json'],
]);

class AnthropicAccumulator implements StreamAccumulator {
  isDone = false;
  /** By index, because llama.cpp interleaves its blocks and closes them all at the end. */
  readonly #blocks = new Map<unknown, Json>();
  #stopReason = '';
  #metering: Metering | undefined;

  get error(): Json | undefined {
    return this.#stopReason ? errorOfStop(this.#stopReason) : undefined;
  }

  add(event: Json): void {
    switch (event.type) {
      case 'message_start':
        this.#meter(asObject(event.message).usage);
        break;
      case 'content_block_start':
        this.#blocks.set(event.index, asObject(event.content_block));
        break;
      case 'content_block_delta':
        this.#extend(event.index, asObject(event.delta));
        break;
      case 'message_delta':
        this.#stopReason = asString(asObject(event.delta).stop_reason) || this.#stopReason;
        this.#meter(event.usage);
        break;
      case 'message_stop':
        this.isDone = true;
    }
  }

  showsInputRead(event: Json): boolean {
    return event.type === 'message_start';
  }

  load(body: Json): void {
    for (const [index, block] of asObjects(body.content).entries()) this.#blocks.set(index, block);
    this.#stopReason = asString(body.stop_reason);
    this.#meter(body.usage);
    this.isDone = Array.isArray(body.content);
  }

  metering(): Metering | undefined {
    return this.#metering;
  }

  reply(): Reply {
    const stop = stopOf(this.#stopReason);
    const ids = new Set<string>();
    const content = [...this.#blocks.values()]
      .filter((block) => isReplayable(block, stop))
      .map((block) => (block.type === 'tool_use' ? finishToolUse(block, ids) : block));
    // A message may not end with thinking.
    while (isThinking(content.at(-1))) content.pop();
    return { messages: content.length > 0 ? [{ role: 'assistant', content }] : [], stop };
  }

  #extend(index: unknown, delta: Json): void {
    const block = this.#blocks.get(index);
    const field = DELTA_FIELDS.get(delta.type);
    if (block && field) block[field] = asString(block[field]) + asString(delta[field]);
  }

  /** Counts are cumulative, and a later event leaves out those that have not changed. */
  #meter(usage: unknown): void {
    if (!isObject(usage)) return;
    const before = this.#metering?.tokens ?? NO_TOKENS;
    const costUsd = asCost(usage.cost) ?? this.#metering?.costUsd;
    const tokens = {
      input_tokens: asCount(usage.input_tokens) ?? before.input_tokens,
      cache_read_tokens: asCount(usage.cache_read_input_tokens) ?? before.cache_read_tokens,
      cache_write_tokens: asCount(usage.cache_creation_input_tokens) ?? before.cache_write_tokens,
      output_tokens: asCount(usage.output_tokens) ?? before.output_tokens,
    };
    this.#metering = costUsd === undefined ? { tokens } : { tokens, costUsd };
  }
}

const isThinking = (block: Json | undefined): boolean =>
  block?.type === 'thinking' || block?.type === 'redacted_thinking';

function isReplayable(block: Json, stop: StopReason): boolean {
  if (block.type === 'text') return !isBlank(block.text);
  // In a complete turn, thinking with no signature comes from a server that does not sign, and may want it back.
  if (stop === 'complete') return typeof block.type === 'string';
  return block.type === 'redacted_thinking' || (block.type === 'thinking' && !isBlank(block.signature));
}

function finishToolUse({ partial_json: streamed, ...block }: Json, ids: Set<string>): Json {
  const input = argumentsObject(asString(streamed) || rawArguments(block.input));
  return Object.assign(block, { id: uniqueId(block.id, ids), name: toolName(block.name), input });
}

const textBlock = (text: string): Json => ({ type: 'text', text: sendableText(text) });

const withMarkedPrefixes = prefixSplitter('text', CACHE_CONTROL);
// The blocks are the same with caching off, because thinking signatures cover them and a fallback may have it off.
const withSplitPrefixes = prefixSplitter('text');

function describe(role: unknown, block: Json): MessagePart {
  if (block.type === 'tool_use')
    return { kind: 'tool_call', name: asString(block.name), text: rawArguments(block.input) };
  if (block.type === 'tool_result')
    return { kind: block.is_error ? 'tool_error' : 'tool_result', text: textOf(block.content) };
  return { kind: 'text', name: asString(role), text: asString(block.text) };
}

const history: History = {
  userMessage: (text) => [{ role: 'user', content: [textBlock(text)] }],

  toolResults(results, note) {
    const content: Json[] = results.map(({ id, content, isError }) => ({
      type: 'tool_result',
      tool_use_id: id,
      content: sendableText(content),
      ...(isError && { is_error: true }),
    }));
    if (note) content.push(textBlock(note));
    return content.length > 0 ? [{ role: 'user', content }] : [];
  },

  read(messages) {
    const blocks = messages.flatMap(blocksOf);
    const toolCalls = blocks
      .filter((block) => block.type === 'tool_use')
      .map((block) => ({ id: asString(block.id), name: asString(block.name), input: inputOf(block.input) }));
    return { text: textOf(blocks), toolCalls };
  },

  parts: (messages) => messages.flatMap((message) => blocksOf(message).map((block) => describe(message.role, block))),

  render: (messages) => renderParts(history.parts(messages)),
};

const toolOf = memoizeWeak(({ name, description, parameters }: ToolSpec) => ({
  name,
  description,
  input_schema: parameters,
}));

export const anthropic: Dialect = {
  endpointPath: '/messages',
  // By convention an Anthropic base URL does not include `/v1`.
  versionPattern: /\/v1$/,
  azurePath: '/anthropic',

  headers: ({ key, bearer }) => ({
    'anthropic-version': '2023-06-01',
    ...(key && (bearer ? { authorization: `Bearer ${key}` } : { 'x-api-key': key })),
  }),

  body: ({ model, conversation, conversation: { system, tools }, maxOutputTokens, cacheKey }) => ({
    model,
    max_tokens: maxOutputTokens,
    stream: true,
    // The tools come before the system prompt in the cached prefix, so this breakpoint shares both between jobs.
    ...(!isBlank(system) && { system: [Object.assign(textBlock(system), cacheKey && CACHE_CONTROL)] }),
    ...(tools.length > 0 && { tools: tools.map(toolOf) }),
    messages: cacheKey ? withLastBreakpoint(withMarkedPrefixes(conversation)) : withSplitPrefixes(conversation),
  }),

  effort: anthropicEffort,
  serviceTier: (tier) => SERVICE_TIERS[tier],
  outputCapFields: ['max_tokens'],
  outputCapField: () => 'max_tokens',
  needsUsageOption: false,

  createAccumulator: () => new AnthropicAccumulator(),
  history,
  errorBody: (type, message) => ({ type: 'error', error: { type, message } }),
  errorEvent: (body) => `event: error\ndata: ${body}\n\n`,

  limitsCountCacheReads: false,
  limitsReserveOutputCap: false,
  cacheWriteFactor: 1.25,
};
