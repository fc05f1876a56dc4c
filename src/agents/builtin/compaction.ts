import { sizeOfConversation } from '../../jobs/encoded.ts';
import { fail } from '../../jobs/outcome.ts';
import { hasDefaultCap } from '../../jobs/output-cap.ts';
import { truncate } from '../../jobs/text.ts';
import { promptTokens } from '../../jobs/usage.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { RunnerContext } from '../runner.ts';
import { Thread } from './thread.ts';

/** Higher summarises less often, but leaves less room for an unexpectedly long tool result. */
const FULL_SHARE = 0.8;
/** Errs on the high side for English and code, and is about right for Chinese. */
const BYTES_PER_TOKEN = 3;
const LEAST_OUTPUT_TOKENS = 256;
const SHORTEST_RECORD = 1000;

const INSTRUCTIONS = `Summarise the agent's work above, so that it can go on in a new conversation with only the task \
and your summary. Say what is done, what it has learnt, which files matter, what failed, and what comes next. Keep \
exact names, paths and error messages. Reply with the summary alone.`;

/** What the provider last counted, and a guess at what has been added since. */
function tokensIn({ conversation, previous }: Thread): number {
  const counted = previous ? promptTokens(previous.tokens) : 0;
  const { bytes } = sizeOfConversation(conversation, counted > 0 ? previous?.messages : undefined);
  return counted + Math.ceil(bytes / BYTES_PER_TOKEN);
}

export function isNearlyFull(thread: Thread, maxOutputTokens: number, window: number | undefined): boolean {
  if (thread.overflowed) return true;
  if (!window || !thread.previous) return false;
  const used = tokensIn(thread);
  const isWorthIt = used - thread.openingTokens > window / 10;
  return isWorthIt && used > Math.min(window * FULL_SHARE, window - Math.min(maxOutputTokens, window / 4));
}

/** Some servers refuse a request whose prompt and output cap together pass the window. */
export function outputRoom(thread: Thread, maxOutputTokens: number, window: number | undefined): number {
  // Before it is nearly full, a conversation has a fifth of the window left.
  if (!window || (thread.previous && maxOutputTokens <= window * (1 - FULL_SHARE))) return maxOutputTokens;
  return Math.min(maxOutputTokens, Math.max(window - tokensIn(thread), Math.floor(window / 10), LEAST_OUTPUT_TOKENS));
}

/**
 * Moves the agent to a fresh conversation. The model reads the old one as plain text, which can be cut to fit and
 * has no signatures to break, so this also works once the provider has refused the old one.
 */
export async function summarise({ gate, caller, spec, promptContext }: RunnerContext, thread: Thread): Promise<void> {
  const { api, contextTokens = Infinity } = gate.describe(caller);
  const history = historyOf(api);
  const record = thread.history.render(thread.conversation.messages);
  const maxOutputTokens = Math.min(
    spec.max_output_tokens,
    Math.max(LEAST_OUTPUT_TOKENS, Math.floor(contextTokens / 8)),
  );
  const shareThatFits = Math.min(1, (contextTokens * FULL_SHARE) / tokensIn(thread));

  for (let length = Math.floor(record.length * shareThatFits); ; length = Math.floor(length / 2)) {
    const messages = history.userMessage(`<work>\n${truncate(record, length)}\n</work>\n\n${INSTRUCTIONS}`);
    const answer = await gate.complete(caller, {
      conversation: { system: '', tools: [], messages },
      maxOutputTokens,
      hasHeadroom: hasDefaultCap(spec),
      settings: spec,
    });
    if (answer.kind === 'rejected') {
      if (length < SHORTEST_RECORD) fail(answer.reason, answer.message);
      continue;
    }

    const summary =
      history.read(answer.reply.messages).text.trim() || truncate(record, Math.min(length, maxOutputTokens));
    const opening = `${await promptContext.task()}\n\nYou have already begun, and the files are as you left them. Your notes so far:\n\n${summary}`;
    const { system, tools } = thread.conversation;
    return thread.append([
      Thread.entryOf(answer),
      { type: 'start', api, system, tools, messages: history.userMessage(opening) },
    ]);
  }
}
