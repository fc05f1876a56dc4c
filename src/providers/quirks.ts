import { textOf } from './dialects/content.ts';
import { asObject, asObjects, isObject, type Json } from './json.ts';
import type { Failure, Target } from './types.ts';

/** A way in which some servers depart from their wire format, and the change to a request that they need. */
export interface Quirk {
  name: string;
  /** The hosts and models that are known to need it. */
  host?: RegExp;
  model?: RegExp;
  /** The error that shows it to be needed. This is the only sign behind a gateway that renames its models. */
  error: RegExp;
  /** Returns a changed copy, or the same object if there is nothing to change. */
  rewrite(body: Json): Json;
}

const MISTRAL = /(^|\.)mistral\.ai$/;
const GEMINI = /^generativelanguage\.googleapis\.com$/;

const UNKNOWN_FIELD = 'Extra inputs|not (permitted|supported|allowed)|Unknown|Unrecognized|Unsupported|Unexpected';
const rejectsField = (name: string): RegExp =>
  new RegExp(`(${name}).{0,80}(${UNKNOWN_FIELD})|(${UNKNOWN_FIELD}).{0,80}(${name})`, 'i');

export const QUIRKS: readonly Quirk[] = [
  {
    name: 'no user message after a tool result',
    host: MISTRAL,
    model: /(mi[sx]|minis|magis|codes|devs|pix)tral/i,
    error: /Unexpected role \W{0,2}user\W{0,2} after role \W{0,2}tool|invalid_request_message_order/,
    rewrite: (body) => withList(body, 'messages', foldUserMessages),
  },
  {
    name: 'no stream_options',
    host: MISTRAL,
    error: /stream_options.{0,80}(Extra inputs|not (permitted|supported))|(Unknown|Unrecognized).{0,40}stream_options/i,
    rewrite: (body) => renamed(body, 'stream_options'),
  },
  {
    name: 'max_tokens only',
    host: MISTRAL,
    error: /max_completion_tokens.{0,80}Extra inputs|(Unknown|Unrecognized).{0,40}max_completion_tokens/i,
    rewrite: (body) => renamed(body, 'max_completion_tokens', 'max_tokens'),
  },
  {
    name: 'max_completion_tokens only',
    error: /Use \W?max_completion_tokens\W? instead/,
    rewrite: (body) => renamed(body, 'max_tokens', 'max_completion_tokens'),
  },
  {
    name: 'no prompt_cache_key',
    error: rejectsField('prompt_cache_key'),
    rewrite: (body) => renamed(body, 'prompt_cache_key'),
  },
  {
    name: 'no cache breakpoints',
    error: new RegExp(
      `${rejectsField('cache_control|prompt_cache_breakpoint').source}|content.{0,40}(must|should) be a (valid )?string`,
      'i',
    ),
    rewrite: (body) =>
      ['messages', 'input'].reduce(
        (rest, field) => withList(rest, field, (list) => list.map(withoutBreakpoints)),
        body,
      ),
  },
  {
    name: 'a subset of JSON Schema',
    host: GEMINI,
    model: /gemini/i,
    error: /Unknown name \W{0,3}(schema|additionalProperties|exclusiveM|const\b|propertyNames)/,
    rewrite: (body) => withList(body, 'tools', (tools) => tools.map(withGeminiSchema)),
  },
  {
    name: 'a signature on every turn with tool calls',
    host: GEMINI,
    error: /missing.{0,10}thought_signature/i,
    rewrite: (body) => withList(body, 'messages', (messages) => messages.map(withSignature)),
  },
];

export const knownQuirks = ({ hostname, model }: Target): Quirk[] =>
  QUIRKS.filter((quirk) => quirk.host?.test(hostname) || quirk.model?.test(model));

/** The quirks whose `error` matches a rejected request's failure. */
export const quirksIn = (failure: Failure): Quirk[] =>
  failure.class === 'invalid' || failure.class === 'bad_history'
    ? QUIRKS.filter(({ error }) => error.test(failure.message))
    : [];

const withList = (body: Json, field: string, change: (items: Json[]) => Json[]): Json =>
  Array.isArray(body[field]) ? { ...body, [field]: change(asObjects(body[field])) } : body;

/** Without `to`, the field is dropped. */
function renamed(body: Json, from: string, to?: string): Json {
  const { [from]: value, ...rest } = body;
  if (value === undefined) return body;
  return to ? { ...rest, [to]: value } : rest;
}

function foldUserMessages(messages: Json[]): Json[] {
  const folded: Json[] = [];
  for (const message of messages) {
    const last = folded.at(-1);
    if (message.role === 'user' && last?.role === 'tool') {
      const content = `${textOf(last.content)}\n\nThe user says:\n${textOf(message.content)}`;
      folded[folded.length - 1] = { ...last, content };
    } else folded.push(message);
  }
  return folded;
}

/** Joins a message of text blocks into one string again, if it has a breakpoint. */
function withoutBreakpoints(message: Json): Json {
  const blocks = asObjects(message.content);
  const isMarked = blocks.some((block) => 'cache_control' in block || 'prompt_cache_breakpoint' in block);
  return isMarked && blocks.every((block) => 'text' in block) ? { ...message, content: textOf(blocks) } : message;
}

/** Gemini signs only the first call of a turn. A turn that another model wrote has no signature, and needs this one. */
function withSignature(message: Json): Json {
  const [first, ...rest] = asObjects(message.tool_calls);
  if (!first || asObject(asObject(first.extra_content).google).thought_signature) return message;
  const extra_content = { google: { thought_signature: 'skip_thought_signature_validator' } };
  return { ...message, tool_calls: [{ ...first, extra_content }, ...rest] };
}

/** Each wire format keeps a tool's schema in another field. */
function withGeminiSchema(tool: Json): Json {
  if (isObject(tool.function)) return { ...tool, function: withGeminiSchema(tool.function) };
  const field = ['parameters', 'input_schema'].find((name) => name in tool);
  return field ? { ...tool, [field]: geminiSchema(tool[field]) } : tool;
}

/** The result may allow more than the schema did, which is safe because a tool checks its own input. */
function geminiSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(geminiSchema);
  if (!isObject(schema)) return schema;
  const entries = Object.entries(schema).flatMap(([keyword, value]): [string, unknown][] => {
    switch (keyword) {
      case '$schema':
      case 'additionalProperties':
      case 'propertyNames':
      case 'exclusiveMinimum':
      case 'exclusiveMaximum':
        return [];
      case 'const':
        return typeof value === 'string' ? [['enum', [value]]] : [];
      case 'properties':
      case '$defs': {
        const named = Object.entries(asObject(value)).map(([name, inner]) => [name, geminiSchema(inner)]);
        return [[keyword, Object.fromEntries(named)]];
      }
      default:
        return [[keyword, ['items', 'anyOf', 'oneOf', 'allOf'].includes(keyword) ? geminiSchema(value) : value]];
    }
  });
  return Object.fromEntries(entries);
}
