// What a request must say for its prefixes to be cached. docs/cost.md has each provider's rules.
import type { Conversation, Message } from '../jobs/conversation/conversation.ts';
import { memoizeWeak } from '../jobs/conversation/encoded.ts';
import { textOf } from './dialects/content.ts';
import { isInDomain } from './http/url.ts';
import { asObjects, isBlank, type Json } from './json.ts';
import type { Target } from './types.ts';

/** The breakpoint of Claude, in any wire format, and that of GPT-5.6 and later. */
export const CACHE_CONTROL = { cache_control: { type: 'ephemeral' } } as const;
export const EXPLICIT_BREAKPOINT = { prompt_cache_breakpoint: { mode: 'explicit' } } as const;

/** The shortest prefix that a model caches, in tokens. The first row that matches decides. */
const MIN_CACHED_TOKENS: [model: RegExp, tokens: number][] = [
  [/claude-(opus-4[-.][56]|haiku-4[-.]5)/, 4096],
  [/claude-opus-4[-.]7/, 2048],
  [/claude-(fable-5|opus-5|[a-z]+-5[-.][5-9])/, 512],
  [/gemini-2/, 2048],
  [/gemini/, 4096],
];
const USUAL_MIN_CACHED_TOKENS = 1024;

export const minCachedTokens = (model: string): number =>
  MIN_CACHED_TOKENS.find(([pattern]) => pattern.test(model))?.[1] ?? USUAL_MIN_CACHED_TOKENS;

/** Whether a model caches nothing in Chat Completions unless it is asked to, as Claude behind a gateway does. */
export const needsCacheControl = ({ hostname, model }: Target): boolean =>
  /\b(claude|anthropic|sonnet|opus|haiku)\b/i.test(model) ||
  (isInDomain(hostname, 'openrouter.ai') && model.startsWith('qwen/'));

/** Whether a model caches only whole messages, unless a breakpoint ends a prefix inside one. */
export const takesExplicitBreakpoints = (model: string): boolean => /\bgpt-(5\.[6-9]|[6-9])/.test(model);

/** The first message's text, split after each shared prefix. No part is blank, because providers reject a blank block. */
export function firstMessageParts({ messages, shared_prefix_lengths: lengths = [] }: Conversation): string[] {
  let rest = textOf(messages[0]?.content);
  const parts: string[] = [];
  let start = 0;
  for (const length of lengths) {
    const [part, after] = [rest.slice(0, length - start), rest.slice(length - start)];
    if (isBlank(part) || isBlank(after) || !part.isWellFormed()) continue;
    parts.push(part);
    [rest, start] = [after, length];
  }
  return [...parts, rest];
}

/**
 * Returns a function that gives a conversation's messages with each shared prefix in a block of its own. `type` is the
 * format's name for a text block, and `breakpoint` is added to each prefix's block.
 */
export function prefixSplitter(type: string, breakpoint?: Json): (conversation: Conversation) => Message[] {
  // Every turn gets the same object, so that its JSON is cached too.
  const splitFirstMessage = memoizeWeak((conversation: Conversation): Message => {
    const parts = firstMessageParts(conversation);
    const content = parts.map((text, i) => ({ type, text, ...(i < parts.length - 1 && breakpoint) }));
    return { ...conversation.messages[0], content };
  });
  return (conversation) =>
    conversation.shared_prefix_lengths?.length
      ? conversation.messages.with(0, splitFirstMessage(conversation))
      : conversation.messages;
}

export const blocksOf = ({ content }: Message): Json[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : asObjects(content);

/** A copy with a breakpoint on the last block, so that the next turn reads all of this one from the cache. */
export function withLastBreakpoint(messages: Message[]): Message[] {
  const last = messages.at(-1);
  const blocks = last ? blocksOf(last) : [];
  if (blocks.length === 0) return messages;
  return messages.with(-1, { ...last, content: blocks.with(-1, Object.assign({}, blocks.at(-1), CACHE_CONTROL)) });
}
