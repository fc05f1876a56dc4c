// Every turn saves, measures and sends messages that never change. Serializing them each time would be a fifth of a
// worker's CPU time, and more as a conversation grows, so each message's JSON is cached for the message's lifetime.
import type { Conversation } from './conversation.ts';

/** The length of a text in UTF-16 code units and in UTF-8 bytes. */
export interface Size {
  characters: number;
  bytes: number;
}

/** Memoizes `compute` by object identity. An object must not change after it has been passed. */
export function memoizeWeak<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const cache = new WeakMap<Key, Value>();
  return (key) => {
    let cached = cache.get(key);
    if (cached === undefined) cache.set(key, (cached = compute(key)));
    return cached;
  };
}

/** A part's size in bytes is counted when it is first needed. */
const encodedOf = memoizeWeak((part: object) => ({ json: JSON.stringify(part), bytes: 0 }));
const jsonOf = (part: object): string => encodedOf(part).json;

const isListOfParts = (value: unknown): value is object[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'object' && item !== null);

/** Like `JSON.stringify`, but reuses the cached JSON of a list's messages or tools. */
export const encodeValue = (value: unknown): string =>
  isListOfParts(value) ? `[${value.map(jsonOf).join(',')}]` : JSON.stringify(value);

/** Encodes an object with `encodeValue`. Its keys must need no escaping. */
export function encodeJson(fields: object): string {
  let text = '';
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    text += `${text && ','}"${name}":${encodeValue(value)}`;
  }
  return `{${text}}`;
}

export const sizeOfText = (text: string): Size => ({ characters: text.length, bytes: Buffer.byteLength(text) });

function sizeOfParts(parts: object[]): Size {
  const size = { characters: 0, bytes: 0 };
  for (const part of parts) {
    const encoded = encodedOf(part);
    size.characters += encoded.json.length;
    size.bytes += encoded.bytes ||= Buffer.byteLength(encoded.json);
  }
  return size;
}

const sizeOfTools = memoizeWeak(sizeOfParts);

/** Measures the whole conversation or, given `from`, only the messages from that index on. */
export function sizeOfConversation({ system, tools, messages }: Conversation, from?: number): Size {
  if (from !== undefined) return sizeOfParts(messages.slice(from));
  const [a, b, c] = [sizeOfText(system), sizeOfTools(tools), sizeOfParts(messages)];
  return { characters: a.characters + b.characters + c.characters, bytes: a.bytes + b.bytes + c.bytes };
}
