import { sizeOfConversation } from '../../jobs/conversation/encoded.ts';
import { fail } from '../../jobs/outcome.ts';
import { hasDefaultCap } from '../../jobs/output-cap.ts';
import { truncate } from '../../jobs/text.ts';
import { promptTokens } from '../../jobs/usage.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { RunnerContext } from '../runner.ts';
import { Thread } from './thread.ts';

/**
 * The share of the context window at which to compact. Higher compacts less often, but a long tool result may overflow.
 */
const COMPACT_AT_SHARE = 0.8;
/** Overestimates the tokens of English and code, and is about right for Chinese. */
const BYTES_PER_TOKEN = 3;
const MIN_OUTPUT_TOKENS = 256;
const MIN_RENDERED_LENGTH = 1000;

const INSTRUCTIONS = `Summarise the agent's work above, so that it can go on in a new conversation with only the task \
and your summary. Say what is done, what it has learnt, which files matter, what failed, and what comes next. Keep \
exact names, paths and error messages. Reply with the summary alone.`;

/** The prompt tokens that the provider last reported, plus an estimate for the messages added since. */
function estimateTokens({ conversation, previous }: Thread): number {
  const counted = previous ? promptTokens(previous.tokens) : 0;
  const { bytes } = sizeOfConversation(conversation, counted > 0 ? previous?.messages : undefined);
  return counted + Math.ceil(bytes / BYTES_PER_TOKEN);
}

export function isNearlyFull(thread: Thread, maxOutputTokens: number, window: number | undefined): boolean {
  if (thread.overflowed) return true;
  if (!window || !thread.previous) return false;
  const used = estimateTokens(thread);
  const wouldShrink = used - thread.initialTokens > window / 10;
  return wouldShrink && used > Math.min(window * COMPACT_AT_SHARE, window - Math.min(maxOutputTokens, window / 4));
}

/**
 * Lowers the output cap if needed, because some servers reject a request whose prompt and cap together exceed the
 * window.
 */
export function outputCapThatFits(thread: Thread, maxOutputTokens: number, window: number | undefined): number {
  // A conversation that is not nearly full has at least a fifth of the window left.
  if (!window || (thread.previous && maxOutputTokens <= window * (1 - COMPACT_AT_SHARE))) return maxOutputTokens;
  return Math.min(
    maxOutputTokens,
    Math.max(window - estimateTokens(thread), Math.floor(window / 10), MIN_OUTPUT_TOKENS),
  );
}

/**
 * Has the model summarise the conversation, and starts a new one from the summary. The old conversation is sent as
 * plain text, which can be truncated and has no thinking signatures, so this works even after the provider has rejected
 * it.
 */
export async function compact({ gate, caller, spec, promptContext }: RunnerContext, thread: Thread): Promise<void> {
  const { api, contextTokens = Infinity } = gate.describe(caller);
  const history = historyOf(api);
  const rendered = thread.history.render(thread.conversation.messages);
  const maxOutputTokens = Math.min(spec.max_output_tokens, Math.max(MIN_OUTPUT_TOKENS, Math.floor(contextTokens / 8)));
  const shareThatFits = Math.min(1, (contextTokens * COMPACT_AT_SHARE) / estimateTokens(thread));

  for (let length = Math.floor(rendered.length * shareThatFits); ; length = Math.floor(length / 2)) {
    const messages = history.userMessage(`<work>\n${truncate(rendered, length)}\n</work>\n\n${INSTRUCTIONS}`);
    const result = await gate.complete(caller, {
      conversation: { system: '', tools: [], messages },
      maxOutputTokens,
      hasHeadroom: hasDefaultCap(spec),
      settings: spec,
    });
    if (result.kind === 'rejected') {
      if (length < MIN_RENDERED_LENGTH) fail(result.reason, result.message);
      continue;
    }

    const summary =
      history.read(result.reply.messages).text.trim() || truncate(rendered, Math.min(length, maxOutputTokens));
    // Attached files are left out, because the new conversation must be small and the agent has already seen them.
    const firstMessage = `${await promptContext.task({ withAttachments: false })}\n\nYou have already begun, and the files are as you left them. Your notes so far:\n\n${summary}`;
    const { system, tools } = thread.conversation;
    const shared_prefix_lengths = await gate.findSharedPrefixes(caller, spec);
    return thread.append([
      Thread.replyEntry(result),
      { type: 'start', api, system, tools, messages: history.userMessage(firstMessage), shared_prefix_lengths },
    ]);
  }
}
