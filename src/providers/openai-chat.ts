import type { Message, Passage, StopReason, ToolSpec } from '../jobs/conversation.ts';
import { onceEach } from '../jobs/encoded.ts';
import { flagged, paragraphs, sendable, textOf } from './content.ts';
import type { Dialect, Draft } from './dialect.ts';
import { asObject, asObjects, asString, isBlank, isObject, type Json, parseJson } from './json.ts';
import { bearerHeaders, cacheRouting, meteringOf } from './openai-common.ts';
import { argumentsText, inputOf, toolName, uniqueId, writtenArguments } from './tool-calls.ts';
import type { History, Metering, Reply } from './types.ts';
import { isWithin } from './url.ts';

/** Any other reason, known or not, ends a complete turn. */
const EARLY_STOPS: ReadonlyMap<string, StopReason> = new Map([
  ['length', 'truncated'],
  ['max_tokens', 'truncated'],
  ['model_length', 'context_full'],
  ['content_filter', 'refused'],
]);

/** Finish reasons that mean the server failed, not that the model stopped. */
const FAILED_FINISHES = ['error', 'abort', 'insufficient_system_resource'];

interface PartialCall {
  id: string;
  name: string;
  arguments: string;
  /** Gemini's thought signature. */
  extra_content?: Json;
}

class ChatDraft implements Draft {
  error: Json | undefined;
  #finishReason = '';
  #content = '';
  #refusal = '';
  readonly #reasoning: { reasoning_content?: string; reasoning?: string } = {};
  readonly #reasoningDetails: Json[] = [];
  #extraContent: Json | undefined;
  readonly #calls: PartialCall[] = [];
  readonly #callAt = new Map<unknown, PartialCall>();
  #metering: Metering | undefined;

  /** The finish reason is the terminal event. Only usage follows it, and losing that is no cause to pay again. */
  get whole(): boolean {
    return this.#finishReason !== '';
  }

  add(chunk: Json): void {
    this.#metering = meteringOf(chunk.usage, 'prompt', 'completion') ?? this.#metering;
    const [choice] = asObjects(chunk.choices);
    if (!choice) return;
    this.#extend(asObject(choice.delta));
    const reason = asString(choice.finish_reason).toLowerCase();
    if (choice.error) this.error = { error: choice.error };
    else if (FAILED_FINISHES.includes(reason)) this.error = { code: reason, message: `finish_reason is "${reason}"` };
    else this.#finishReason ||= reason;
  }

  load(body: Json): void {
    const choices = asObjects(body.choices).map(({ message, finish_reason, error }) => {
      const calls = asObjects(asObject(message).tool_calls).map((call, index) => ({ ...call, index }));
      const delta = { ...asObject(message), tool_calls: calls };
      return { delta, error, finish_reason: finish_reason ?? (isObject(message) ? 'stop' : null) };
    });
    this.add({ choices, usage: body.usage });
  }

  metering(): Metering | undefined {
    return this.#metering;
  }

  reply(): Reply {
    const stop = this.#refusal ? 'refused' : (EARLY_STOPS.get(this.#finishReason) ?? 'complete');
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
      // DeepSeek demands this back. The other kinds may lack their signature, or be bound to a call that was dropped.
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
    const { name, arguments: written } = asObject(fn);
    const fragment = { id: asString(id), name: asString(name), arguments: writtenArguments(written) };
    const indexed = typeof index === 'number';
    let call = indexed
      ? this.#callAt.get(index)
      : (this.#calls.findLast((known) => known.id === id) ?? this.#calls.at(-1));
    if (!call || beginsAnother(call, fragment, indexed)) {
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
function beginsAnother(call: PartialCall, fragment: PartialCall, indexed: boolean): boolean {
  if (!fragment.name || !call.name) return false;
  if (fragment.id ? fragment.id !== call.id : !indexed) return true;
  return fragment.arguments.startsWith('{') && isObject(parseJson(call.arguments));
}

function finishCall({ id, name, arguments: written, ...extra }: PartialCall, ids: Set<string>): Json {
  const fn = { name: toolName(name), arguments: argumentsText(written) };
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
export function outputCapField(model: string, hostname: string): string {
  const hosts = ['api.openai.com', 'openai.azure.com', 'cognitiveservices.azure.com'];
  const isOpenAi = hosts.some((host) => isWithin(hostname, host)) || /^(o\d|gpt-[5-9])/.test(model);
  return isOpenAi ? 'max_completion_tokens' : 'max_tokens';
}

const callsOf = (message: Message): { id: string; name: string; written: string }[] =>
  asObjects(message.tool_calls).map(({ id, function: fn }) => ({
    id: asString(id),
    name: asString(asObject(fn).name),
    written: asString(asObject(fn).arguments),
  }));

const history: History = {
  say: (text) => [{ role: 'user', content: sendable(text) }],

  answer: (results, note) => [
    ...results.map((result) => ({ role: 'tool', tool_call_id: result.id, content: flagged(result) })),
    ...(note ? history.say(note) : []),
  ],

  read: (messages) => ({
    text: messages.map((message) => textOf(message.content)).join(''),
    toolCalls: messages.flatMap(callsOf).map(({ id, name, written }) => ({ id, name, input: inputOf(written) })),
  }),

  passages: (messages) =>
    messages.flatMap((message): Passage[] => [
      message.role === 'tool'
        ? { kind: 'tool_result', text: textOf(message.content) }
        : { kind: 'text', name: asString(message.role), text: textOf(message.content) },
      ...callsOf(message).map(({ name, written }): Passage => ({ kind: 'tool_call', name, text: written })),
    ]),

  render: (messages) => paragraphs(history.passages(messages)),
};

const toolOf = onceEach(({ name, description, parameters }: ToolSpec) => ({
  type: 'function',
  function: { name, description, parameters },
}));

export const openaiChat: Dialect = {
  route: '/chat/completions',
  headers: bearerHeaders,

  body: ({ model, conversation: { system, tools, messages }, maxOutputTokens, cacheKey }, hostname) => ({
    model,
    [outputCapField(model, hostname)]: maxOutputTokens,
    stream: true,
    stream_options: { include_usage: true },
    ...cacheRouting(cacheKey, hostname),
    ...(tools.length > 0 && { tools: tools.map(toolOf) }),
    messages: isBlank(system) ? messages : [{ role: 'system', content: sendable(system) }, ...messages],
  }),

  draft: () => new ChatDraft(),
  history,
};
