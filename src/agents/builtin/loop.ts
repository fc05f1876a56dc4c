import type { Answer } from '../../jobs/answer.ts';
import type { Entry, Reminder } from '../../jobs/conversation/transcript.ts';
import { fail } from '../../jobs/outcome.ts';
import { hasDefaultCap, outputCapOf } from '../../jobs/output-cap.ts';
import type { Reason } from '../../jobs/states.ts';
import { addEarlyFailure } from '../../store/jobs/pipeline-state.ts';
import type { RunnerContext } from '../runner.ts';
import { checkPendingFailure, checkTurnLimit } from '../stop-conditions.ts';
import { answerOf, remindersGiven } from './answers.ts';
import { compact, isNearlyFull, outputCapThatFits } from './compaction.ts';
import { respond } from './respond.ts';
import type { Role } from './role.ts';
import { Thread } from './thread.ts';

/** The failure that each kind of reminder heads off. */
const REASON_FOR: Record<Reminder, Reason> = {
  question: 'no_changes',
  no_changes: 'no_changes',
  no_result: 'invalid_output',
};

/**
 * The built-in agent's loop. The last saved entry decides the next step, so resuming needs no code of its own: after a
 * reply its tools run, and after any other entry the model is called.
 */
export async function runLoop(context: RunnerContext, role: Role, saved: Entry[]): Promise<Answer> {
  const { journal, caller } = context;
  const thread = saved.length > 0 ? Thread.resume(context, saved) : await Thread.begin(context, await role.start());

  for (;;) {
    checkPendingFailure(context);
    const answer = answerOf(context, thread);
    if (answer && !journal.note) {
      if (await remind(context, role, thread, answer)) continue;
      return answer;
    }

    caller.stopSignal.throwIfAborted();
    if (thread.reply && !answer) await respond(context, role, thread, thread.reply);
    else if (journal.note)
      await thread.append({ type: 'input', messages: thread.history.userMessage(journal.note) }, { note: null });
    else await callModel(context, thread);
  }
}

/** Sends the first reminder that the answer calls for and that the model has not had. Returns whether there was one. */
async function remind({ journal }: RunnerContext, role: Role, thread: Thread, answer: Answer): Promise<boolean> {
  const offered = thread.conversation.tools.map(({ name }) => name);
  const given = remindersGiven(thread);
  const due = (await role.remindersFor(answer, offered)).find(({ kind }) => !given.includes(kind));
  if (!due) return false;
  await thread.append(
    { type: 'input', messages: thread.history.userMessage(due.text), reminder: due.kind },
    { pipeline: addEarlyFailure(journal.pipeline, REASON_FOR[due.kind]) },
  );
  return true;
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
