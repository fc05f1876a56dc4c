import { sumBy } from '../jobs/collections.ts';
import type { Conversation, Message } from '../jobs/conversation/conversation.ts';
import { sizeOfConversation } from '../jobs/conversation/encoded.ts';
import { promptTokens } from '../jobs/usage.ts';
import type { History } from '../providers/types.ts';
import type { PreviousCall } from './caller.ts';

const SMALLEST_WINDOW_TOKENS = 2048;
/** A shorter request cannot fill any window. */
const SMALLEST_WINDOW_BYTES = 3 * SMALLEST_WINDOW_TOKENS;
/** A lower count is a gateway's placeholder. */
const MIN_CREDIBLE_TOKENS = 256;
/** A tokenizer makes at least one token of most words, and of most runs of a few Chinese characters. */
const WORD = /\p{sc=Han}{1,6}|[^\P{L}\p{sc=Han}]{1,8}|\p{N}{1,8}/gu;
const MIN_TOKENS_PER_WORD = 0.75;
/** Most text has far more tokens than this implies, so its words seldom need counting. */
const BYTES_PER_TOKEN = 5;

/**
 * Whether a server read less than it was sent. Past its window, Ollama answers 200 and drops the oldest messages, the
 * task among them. The only sign is a token count that is too low for the text, or that has not grown with it.
 * `previous` is the last call of this conversation to the same model.
 */
export function isPromptCut(
  history: History,
  conversation: Conversation,
  previous: PreviousCall | undefined,
  counted: number,
): boolean {
  const { bytes } = sizeOfConversation(conversation);
  if (bytes < SMALLEST_WINDOW_BYTES || counted < MIN_CREDIBLE_TOKENS || counted > bytes) return false;

  // A prompt that is trimmed to fit has exactly the window's size, which is a power of two.
  const fillsWindow = counted >= SMALLEST_WINDOW_TOKENS && Number.isInteger(Math.log2(counted));
  if (fillsWindow && counted * BYTES_PER_TOKEN < bytes) return true;

  const isTooFew = (tokens: number, messages: Message[], size: number): boolean => {
    if (tokens * BYTES_PER_TOKEN >= size) return false;
    const words = sumBy(history.parts(messages), ({ text }) => text.match(WORD)?.length ?? 0);
    return tokens < words * MIN_TOKENS_PER_WORD;
  };
  if (isTooFew(counted, conversation.messages, bytes)) return true;
  if (!previous) return false;

  const added = conversation.messages.slice(previous.messages);
  const growth = counted - promptTokens(previous.tokens);
  if (!isTooFew(growth, added, sizeOfConversation(conversation, previous.messages).bytes)) return false;
  // Chat templates drop earlier reasoning when the user speaks, so the count may then fall.
  return !history.parts(added).some(({ kind, name }) => kind === 'text' && name === 'user');
}

export const promptCutMessage = (provider: string, counted: number): string =>
  `Provider "${provider}" read only ${counted} tokens of a longer prompt, so its context window is too small. Raise ` +
  "the window on the server (OLLAMA_CONTEXT_LENGTH or num_ctx for Ollama), and set the model's context_tokens to match.";
