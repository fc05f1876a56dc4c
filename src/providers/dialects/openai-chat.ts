import type { Message, MessagePart, ToolSpec } from '../../jobs/conversation/conversation.ts';
import { memoizeWeak } from '../../jobs/conversation/encoded.ts';
import { isInDomain } from '../http/url.ts';
import { asObject, asObjects, asString, isBlank, isObject, type Json, parseJson } from '../json.ts';
import {
  CACHE_CONTROL,
  EXPLICIT_BREAKPOINT,
  needsCacheControl,
  prefixSplitter,
  withLastBreakpoint,
} from '../prompt-cache.ts';
import type { History, Metering, ModelRequest, Reply, Target } from '../types.ts';
import { renderParts, sendableText, textOf, withErrorPrefix } from './content.ts';
import type { Dialect, StreamAccumulator } from './dialect.ts';
import { chatEffort } from './effort.ts';
import { cacheRouting, hasExplicitBreakpoints, meteringOf, OPENAI_DIALECT } from './openai-common.ts';
import { errorOfStop, stopOf } from './stop-reasons.ts';
import { argumentsText, inputOf, rawArguments, toolName, uniqueId } from './tool-calls.ts';

interface PartialCall {
  id: string;
  name: string;
  arguments: string;
  /** Gemini's thought signature. */
  extra_content?: Json;
}

class ChatAccumulator implements StreamAccumulator {
  error: Json | undefined;
  #finishReason = '';
  #serviceTier: unknown;
  #content = '';
  #refusal = '';
  readonly #reasoning: { reasoning_content?: string; reasoning?: string } = {};
  readonly #reasoningDetails: Json[] = [];
  #extraContent: Json | undefined;
  readonly #calls: PartialCall[] = [];
  readonly #callAt = new Map<unknown, PartialCall>();
  #metering: Metering | undefined;

  /**
   * The finish reason is the terminal event. Only usage follows it, and losing that is no reason to repeat the call.
   */
  get isDone(): boolean {
    return this.#finishReason !== '';
  }

  add(chunk: Json): void {
    this.#serviceTier = chunk.service_tier ?? this.#serviceTier;
    const reported = { usage: chunk.usage, service_tier: this.#serviceTier };
    this.#metering = meteringOf(reported, 'prompt', 'completion') ?? this.#metering;
    const [choice] = asObjects(chunk.choices);
    if (!choice) return;
    this.#extend(asObject(choice.delta));
    const reason = asString(choice.finish_reason);
    const error = choice.error ? { error: choice.error } : reason && errorOfStop(reason);
    if (error) this.error = error;
    else this.#finishReason ||= reason;
  }

  showsInputRead(chunk: Json): boolean {
    return asObjects(chunk.choices).length > 0;
  }

  load(body: Json): void {
    const choices = asObjects(body.choices).map(({ message, finish_reason, error }) => {
      const calls = asObjects(asObject(message).tool_calls).map((call, index) => ({ ...call, index }));
      const delta = { ...asObject(message), tool_calls: calls };
      return { delta, error, finish_reason: finish_reason ?? (isObject(message) ? 'stop' : null) };
    });
    this.add({ ...body, choices });
  }

  metering(): Metering | undefined {
    return this.#metering;
  }

  reply(): Reply {
    const stop = this.#refusal ? 'refused' : stopOf(this.#finishReason);
    const content = this.#content + this.#refusal;
    const calls = stop === 'complete' ? this.#calls : [];
    if (isBlank(content) && calls.length === 0) return { messages: [], stop };

    const message: Message = { role: 'assistant', content: isBlank(content) ? null : content };
    const ids = new Set<string>();
    if (calls.length > 0) message.tool_calls = calls.map((call) => finishCall(call, ids));
    if (stop === 'complete') {
      Object.assign(message, this.#reasoning);
      if (this.#reasoningDetails.length > 0) message.reasoning_details = this.#reasoningDetails;
      if (this.#extraContent) message.extra_content = this.#extraContent;
    } else if (this.#reasoning.reasoning_content !== undefined) {
      // DeepSeek requires this back. Other reasoning may lack its signature, or belong to a call that was dropped.
      message.reasoning_content = this.#reasoning.reasoning_content;
    }
    return { messages: [message], stop };
  }

  #extend(delta: Json): void {
    this.#content += textOf(delta.content);
    this.#refusal += asString(delta.refusal);
    for (const field of ['reasoning_content', 'reasoning'] as const) {
      const text = delta[field];
      if (typeof text === 'string') this.#reasoning[field] = (this.#reasoning[field] ?? '') + text;
    }
    if (isObject(delta.extra_content)) this.#extraContent = delta.extra_content;
    for (const fragment of asObjects(delta.reasoning_details)) addDetail(this.#reasoningDetails, fragment);
    for (const fragment of asObjects(delta.tool_calls)) this.#extendCall(fragment);
  }

  #extendCall({ index, id, function: fn, extra_content }: Json): void {
    const { name, arguments: raw } = asObject(fn);
    const fragment = { id: asString(id), name: asString(name), arguments: rawArguments(raw) };
    const indexed = typeof index === 'number';
    let call = indexed
      ? this.#callAt.get(index)
      : (this.#calls.findLast((known) => known.id === id) ?? this.#calls.at(-1));
    if (!call || startsNewCall(call, fragment, indexed)) {
      call = { id: '', name: '', arguments: '' };
      this.#calls.push(call);
      this.#callAt.set(index, call);
    }
    call.id ||= fragment.id;
    call.name ||= fragment.name;
    call.arguments += fragment.arguments;
    if (isObject(extra_content)) call.extra_content = extra_content;
  }
}

/** Servers omit the index, give every call the same one, omit the id, or repeat the name in each fragment. */
function startsNewCall(call: PartialCall, fragment: PartialCall, indexed: boolean): boolean {
  if (!fragment.name || !call.name) return false;
  if (fragment.id ? fragment.id !== call.id : !indexed) return true;
  return fragment.arguments.startsWith('{') && isObject(parseJson(call.arguments));
}

function finishCall({ id, name, arguments: raw, ...extra }: PartialCall, ids: Set<string>): Json {
  const fn = { name: toolName(name), arguments: argumentsText(raw) };
  return { id: uniqueId(id, ids), type: 'function', function: fn, ...extra };
}

/** OpenRouter streams a block of reasoning in pieces, with the signature that covers all of them in the last. */
function addDetail(details: Json[], fragment: Json): void {
  const field = fragment.type === 'reasoning.text' ? 'text' : fragment.type === 'reasoning.summary' ? 'summary' : '';
  const open = details.at(-1);
  if (!field || !open || open.type !== fragment.type || open.index !== fragment.index || open.signature) {
    details.push(fragment);
    return;
  }
  const given = Object.entries(fragment).filter(([, value]) => value !== null);
  Object.assign(open, Object.fromEntries(given), { [field]: asString(open[field]) + asString(fragment[field]) });
}

/** OpenAI's reasoning models reject `max_tokens`, behind a gateway too. Many other servers ignore its successor. */
function outputCapField({ model, hostname }: Target): string {
  const hosts = ['api.openai.com', 'openai.azure.com', 'cognitiveservices.azure.com'];
  const isOpenAi = hosts.some((host) => isInDomain(hostname, host)) || /^(o\d|gpt-[5-9])/.test(model);
  return isOpenAi ? 'max_completion_tokens' : 'max_tokens';
}

const callsOf = (message: Message): { id: string; name: string; raw: string }[] =>
  asObjects(message.tool_calls).map(({ id, function: fn }) => ({
    id: asString(id),
    name: asString(asObject(fn).name),
    raw: asString(asObject(fn).arguments),
  }));

const history: History = {
  userMessage: (text) => [{ role: 'user', content: sendableText(text) }],

  // The note goes into the last result, because Mistral's models take no user message right after one.
  toolResults(results, note) {
    const messages = results.map((result) => ({
      role: 'tool',
      tool_call_id: result.id,
      content: withErrorPrefix(result),
    }));
    const last = messages.at(-1);
    if (!note) return messages;
    return last
      ? messages.with(-1, { ...last, content: `${last.content}\n\n${sendableText(note)}` })
      : history.userMessage(note);
  },

  read: (messages) => ({
    text: messages.map((message) => textOf(message.content)).join(''),
    toolCalls: messages.flatMap(callsOf).map(({ id, name, raw }) => ({ id, name, input: inputOf(raw) })),
  }),

  parts: (messages) =>
    messages.flatMap((message): MessagePart[] => [
      message.role === 'tool'
        ? { kind: 'tool_result', text: textOf(message.content) }
        : { kind: 'text', name: asString(message.role), text: textOf(message.content) },
      ...callsOf(message).map(({ name, raw }): MessagePart => ({ kind: 'tool_call', name, text: raw })),
    ]),

  render: (messages) => renderParts(history.parts(messages)),
};

const toolOf = memoizeWeak(({ name, description, parameters }: ToolSpec) => ({
  type: 'function',
  function: { name, description, parameters },
}));

const withCacheControl = prefixSplitter('text', CACHE_CONTROL);
const withExplicitBreakpoints = prefixSplitter('text', EXPLICIT_BREAKPOINT);

function systemMessages(system: string, breakpoint?: Json): Message[] {
  if (isBlank(system)) return [];
  const text = sendableText(system);
  return [{ role: 'system', content: breakpoint ? [{ type: 'text', text, ...breakpoint }] : text }];
}

/** Content stays a plain string unless the model needs breakpoints, because some servers take nothing else. */
function messagesOf(request: ModelRequest, hostname: string): Message[] {
  const { conversation, model, cacheKey } = request;
  const { system, messages } = conversation;
  if (cacheKey && needsCacheControl({ hostname, model }))
    return [...systemMessages(system, CACHE_CONTROL), ...withLastBreakpoint(withCacheControl(conversation))];
  if (hasExplicitBreakpoints(request))
    return [...systemMessages(system, EXPLICIT_BREAKPOINT), ...withExplicitBreakpoints(conversation)];
  return [...systemMessages(system), ...messages];
}

export const openaiChat: Dialect = {
  ...OPENAI_DIALECT,
  endpointPath: '/chat/completions',

  body(request, hostname) {
    const {
      model,
      conversation: { tools },
      maxOutputTokens,
    } = request;
    return {
      model,
      [outputCapField({ model, hostname })]: maxOutputTokens,
      stream: true,
      stream_options: { include_usage: true },
      ...cacheRouting(request, hostname),
      ...(tools.length > 0 && { tools: tools.map(toolOf) }),
      messages: messagesOf(request, hostname),
    };
  },

  effort: chatEffort,
  outputCapFields: ['max_tokens', 'max_completion_tokens'],
  outputCapField,
  needsUsageOption: true,

  createAccumulator: () => new ChatAccumulator(),
  history,
  errorEvent: (body) => `data: ${body}\n\n`,
};
