import { fail } from '../../jobs/outcome.ts';
import { hasDefaultCap, outputCapOf } from '../../jobs/output-cap.ts';
import type { Entry, ReplyEntry } from '../../jobs/transcript.ts';
import type { Runner, RunnerContext } from '../runner.ts';
import { checkPendingFailure, checkTurnLimit } from '../stop-conditions.ts';
import { compact, isNearlyFull, outputCapThatFits } from './compaction.ts';
import { buildStartEntry } from './prompts.ts';
import { respond } from './respond.ts';
import { Thread } from './thread.ts';

export const loadBuiltIn: Runner = async (context) => {
  const { journal, spec } = context;
  const saved = await journal.conversation();
  const usesWorkspace = Boolean(spec.repo || spec.setup);
  return {
    needsSetup: usesWorkspace && !journal.pendingFailure && saved.at(-1)?.type !== 'reply',
    run: () => runLoop(context, saved).finally(() => journal.saved),
  };
};

/**
 * The built-in agent's loop. The last saved entry decides the next step, so resuming needs no code of its own: after a
 * reply its tools run, and after any other entry the model is called.
 */
async function runLoop(context: RunnerContext, saved: Entry[]): Promise<string> {
  const { journal, caller } = context;
  const thread =
    saved.length > 0 ? Thread.resume(context, saved) : await Thread.begin(context, await buildStartEntry(context));

  for (;;) {
    checkPendingFailure(context);
    const { reply } = thread;
    const text = reply && finalText(thread, reply);
    if (text && !journal.note) return text;

    caller.stopSignal.throwIfAborted();
    if (reply && !text) await respond(context, thread, reply);
    else if (journal.note)
      await thread.append({ type: 'input', messages: thread.history.userMessage(journal.note) }, { note: null });
    else await callModel(context, thread);
  }
}

function finalText(thread: Thread, reply: ReplyEntry): string | undefined {
  const { text, toolCalls } = thread.read(reply);
  return reply.stop === 'complete' && toolCalls.length === 0 && text.trim() ? text : undefined;
}

async function callModel(context: RunnerContext, thread: Thread): Promise<void> {
  const { spec, gate, caller } = context;
  checkTurnLimit(context);
  const { api, contextTokens } = gate.describe(caller);
  const cap = outputCapOf(spec, contextTokens);
  // Messages are stored in one API's format, so a job that moved to another API needs a new conversation.
  if (thread.api !== api || isNearlyFull(thread, cap, contextTokens)) return compact(context, thread);

  const result = await gate.complete(caller, {
    conversation: thread.conversation,
    maxOutputTokens: outputCapThatFits(thread, cap, contextTokens),
    hasHeadroom: hasDefaultCap(spec) && !thread.wasTruncated,
    settings: spec,
    previous: thread.previous,
  });
  if (result.kind === 'reply') return thread.append(Thread.replyEntry(result));
  if (!thread.previous) fail(result.reason, result.message);
  return compact(context, thread);
}
