// Every turn saves, weighs and sends messages that never change. Writing them as JSON each time would be a fifth of a
// worker's work, and more as a conversation grows, so each one's JSON is kept for as long as it lives.
import type { Conversation } from './conversation.ts';

/** The length of some text, and of its UTF-8. */
export interface Size {
  characters: number;
  bytes: number;
}

/** `make`, but asked only once for each object, which must not change afterwards. */
export function memoizeWeak<Given extends object, Made>(make: (given: Given) => Made): (given: Given) => Made {
  const known = new WeakMap<Given, Made>();
  return (given) => {
    let made = known.get(given);
    if (made === undefined) known.set(given, (made = make(given)));
    return made;
  };
}

const jsonOf = memoizeWeak((part: object) => JSON.stringify(part));

const isListOfParts = (value: unknown): value is object[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'object' && item !== null);

/** What `JSON.stringify` gives, for an object with plain names whose lists hold messages or tools. */
export function encodeJson(fields: object): string {
  let text = '';
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    const json = isListOfParts(value) ? `[${value.map(jsonOf).join(',')}]` : JSON.stringify(value);
    text += `${text && ','}"${name}":${json}`;
  }
  return `{${text}}`;
}

export const sizeOfText = (text: string): Size => ({ characters: text.length, bytes: Buffer.byteLength(text) });

/** Of all of it, or with `from`, only of its messages from that one on. */
export function sizeOfConversation({ system, tools, messages }: Conversation, from?: number): Size {
  const size = sizeOfText(from === undefined ? system : '');
  for (const part of from === undefined ? [...tools, ...messages] : messages.slice(from)) {
    size.characters += jsonOf(part).length;
    size.bytes += Buffer.byteLength(jsonOf(part));
  }
  return size;
}
