import type { Message, MessagePart, StopReason, ToolSpec } from '../../jobs/conversation/conversation.ts';
import { memoizeWeak } from '../../jobs/conversation/encoded.ts';
import { asObject, asObjects, asString, isBlank, isObject, type Json } from '../json.ts';
import { EXPLICIT_BREAKPOINT, prefixSplitter } from '../prompt-cache.ts';
import type { History, Metering, ModelRequest, Reply } from '../types.ts';
import { renderParts, sendableText, textOf, withErrorPrefix } from './content.ts';
import type { Dialect, StreamAccumulator } from './dialect.ts';
import { responsesEffort } from './effort.ts';
import { cacheRouting, hasExplicitBreakpoints, meteringOf, OPENAI_DIALECT } from './openai-common.ts';
import { stopOf } from './stop-reasons.ts';
import { argumentsText, inputOf, rawArguments, toolName, uniqueId } from './tool-calls.ts';

/** Ignores deltas: each item is sent again in full when it is done, and only that copy is sure to be complete. */
class ResponsesAccumulator implements StreamAccumulator {
  isDone = false;
  error: Json | undefined;
  readonly #done: Json[] = [];
  #response: Json = {};

  add(event: Json): void {
    switch (event.type) {
      case 'response.output_item.done':
        if (isObject(event.item)) this.#done.push(event.item);
        break;
      case 'response.completed':
        this.load({ status: 'completed', ...asObject(event.response) });
        break;
      case 'response.incomplete':
        this.load({ ...asObject(event.response), status: 'incomplete' });
        break;
      case 'response.failed':
        this.load({ ...asObject(event.response), status: 'failed' });
    }
  }

  showsInputRead(event: Json): boolean {
    return event.type === 'response.output_item.added';
  }

  load(response: Json): void {
    this.#response = response;
    this.isDone = response.status === 'completed' || response.status === 'incomplete';
    if (response.status === 'failed') this.error = { error: response.error ?? 'the response failed' };
  }

  metering(): Metering | undefined {
    return meteringOf(this.#response, 'input', 'output');
  }

  reply(): Reply {
    const items = this.#items();
    const stop = this.#stop(items);
    const ids = new Set<string>();
    const messages = replayable(items, stop).map((item) => (isCall(item) ? finishCall(item, ids) : item));
    return { messages, stop };
  }

  /** The final response gives the order, and any item that was cut short. Some servers leave its list empty. */
  #items(): Json[] {
    const listed = asObjects(this.#response.output);
    if (listed.length < this.#done.length) return this.#done;
    return listed.map((item) => (item.id ? this.#done.find((done) => done.id === item.id) : undefined) ?? item);
  }

  #stop(items: Json[]): StopReason {
    if (items.some((item) => asObjects(item.content).some((part) => part.type === 'refusal'))) return 'refused';
    if (this.#response.status === 'completed') return 'complete';
    const stop = stopOf(asString(asObject(this.#response.incomplete_details).reason));
    return stop === 'complete' ? 'truncated' : stop;
  }
}

const isCall = (item: Json): boolean => item.type === 'function_call';
const isMessage = (item: Json): boolean => item.type === 'message' || 'role' in item;

/**
 * The items that can be sent back. The server requires a reasoning item and the item after it to come back together. So
 * reasoning is dropped when its successor is, and the items after dropped reasoning lose their ids.
 */
function replayable(items: Json[], stop: StopReason): Json[] {
  const kept = new Set<Json | undefined>();
  for (const [index, item] of [...items.entries()].reverse()) {
    if (isUsable(item, stop) && (item.type !== 'reasoning' || kept.has(items[index + 1]))) kept.add(item);
  }
  let orphaned = false;
  return items.flatMap((item) => {
    if (item.type === 'reasoning') orphaned = !kept.has(item);
    if (!kept.has(item)) return [];
    const { id: _id, ...anonymous } = item;
    return [orphaned ? anonymous : item];
  });
}

function isUsable(item: Json, stop: StopReason): boolean {
  if (isMessage(item)) return !isBlank(textOf(item.content));
  // The server stores nothing, so reasoning without its content cannot be sent back.
  if (item.type === 'reasoning') return !isBlank(item.encrypted_content) || !isBlank(textOf(item.content));
  return stop === 'complete';
}

const finishCall = (item: Json, ids: Set<string>): Json => ({
  ...item,
  call_id: uniqueId(item.call_id, ids),
  name: toolName(item.name),
  arguments: argumentsText(rawArguments(item.arguments)),
});

function describe(item: Message): MessagePart {
  if (isCall(item)) return { kind: 'tool_call', name: asString(item.name), text: asString(item.arguments) };
  if (item.type === 'function_call_output') return { kind: 'tool_result', text: textOf(item.output) };
  return { kind: 'text', name: asString(item.role), text: isMessage(item) ? textOf(item.content) : '' };
}

const history: History = {
  userMessage: (text) => [{ role: 'user', content: sendableText(text) }],

  toolResults: (results, note) => [
    ...results.map((result) => ({ type: 'function_call_output', call_id: result.id, output: withErrorPrefix(result) })),
    ...(note ? history.userMessage(note) : []),
  ],

  read: (items) => ({
    text: items
      .filter(isMessage)
      .map((item) => textOf(item.content))
      .join('\n\n'),
    toolCalls: items
      .filter(isCall)
      .map((item) => ({ id: asString(item.call_id), name: asString(item.name), input: inputOf(item.arguments) })),
  }),

  parts: (items) => items.map(describe),

  render: (items) => renderParts(history.parts(items)),
};

const toolOf = memoizeWeak(({ name, description, parameters }: ToolSpec) => ({
  type: 'function',
  name,
  description,
  parameters,
  // Strict mode, the default here, makes every optional parameter required.
  strict: false,
}));

const withExplicitBreakpoints = prefixSplitter('input_text', EXPLICIT_BREAKPOINT);

function promptOf(request: ModelRequest): Json {
  const { conversation } = request;
  const text = isBlank(conversation.system) ? undefined : sendableText(conversation.system);
  if (!hasExplicitBreakpoints(request)) return { instructions: text, input: conversation.messages };
  // `instructions` takes no breakpoint, so the system prompt becomes a message.
  const system = text ? [{ role: 'developer', content: [{ type: 'input_text', text, ...EXPLICIT_BREAKPOINT }] }] : [];
  return { input: [...system, ...withExplicitBreakpoints(conversation)] };
}

export const openaiResponses: Dialect = {
  ...OPENAI_DIALECT,
  endpointPath: '/responses',

  body(request, hostname) {
    const {
      model,
      conversation: { tools },
      maxOutputTokens,
    } = request;
    return {
      model,
      max_output_tokens: maxOutputTokens,
      stream: true,
      store: false,
      ...cacheRouting(request, hostname),
      ...(tools.length > 0 && { tools: tools.map(toolOf) }),
      ...promptOf(request),
    };
  },

  effort: responsesEffort,
  outputCapFields: ['max_output_tokens'],
  outputCapField: () => 'max_output_tokens',
  needsUsageOption: false,

  createAccumulator: () => new ResponsesAccumulator(),
  history,
  errorEvent: (body) => `event: error\ndata: ${body}\n\n`,
};
