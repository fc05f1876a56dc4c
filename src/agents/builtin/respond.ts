import type { StopReason } from '../../jobs/conversation/conversation.ts';
import type { ReplyEntry } from '../../jobs/conversation/transcript.ts';
import { PLACEHOLDER_REPLY } from '../../providers/dialects/dialects.ts';
import type { PendingFailure } from '../../store/jobs/journal.ts';
import type { RunnerContext } from '../runner.ts';
import { type TextFault, textFaultOf } from './answers.ts';
import { STOP_AT, stepDigest } from './loop-guard.ts';
import type { Role } from './role.ts';
import type { Thread } from './thread.ts';
import { runTools } from './tool-turn.ts';

const CUT_OFF = 'Your last reply was cut off, so none of its tool calls ran and it does not count as your answer.';

const NUDGES: Record<Exclude<StopReason, 'complete'> | TextFault, string> = {
  empty: 'Your last reply was empty. Go on with the task, or give your final answer as text.',
  only_thinking: 'Your last reply held only reasoning. Go on with the task, or give your final answer as text.',
  tool_call_as_text:
    'Your last reply was a tool call written as text, so nothing ran. Make the call through the tool interface.',
  truncated: `${CUT_OFF} It hit the output limit. Try again in smaller steps, or with a shorter answer.`,
  context_full: `${CUT_OFF} Try again.`,
  paused: 'Go on.',
  refused: 'Your last reply was declined. Go on with the task if you can.',
};

/** Handles a reply that is not the final answer: runs its tool calls, or else asks the model to continue. */
export function respond(context: RunnerContext, role: Role, thread: Thread, reply: ReplyEntry): Promise<void> {
  const { text, toolCalls } = thread.read(reply);
  if (reply.stop !== 'complete') return nudge(thread, reply, NUDGES[reply.stop]);
  if (toolCalls.length > 0) return runTools(context, role.tools, thread, { text, calls: toolCalls });
  return nudge(thread, reply, NUDGES[textFaultOf(context, thread, text) ?? 'empty']);
}

/** Saves the nudge even if the job then fails, so that a retry continues from a valid conversation. */
async function nudge(thread: Thread, reply: ReplyEntry, message: string): Promise<void> {
  const { stop, messages: replyMessages } = reply;
  const { text } = thread.read(reply);
  const steps = [stepDigest(stop, '')];
  const repeats = thread.guard.observe(steps, false);
  const messages = [...(replyMessages.length === 0 ? [PLACEHOLDER_REPLY] : []), ...thread.history.userMessage(message)];
  await thread.append({ type: 'input', messages, steps }, { pendingFailure: checkUnusableReply(stop, text, repeats) });
}

function checkUnusableReply(stop: StopReason, text: string, repeats: number): PendingFailure | undefined {
  if (stop === 'refused') return { reason: 'refused', message: `The model declined the task. ${text}`.trimEnd() };
  if (repeats < STOP_AT) return undefined;
  const problem =
    stop === 'truncated'
      ? 'were cut off. Raise max_output_tokens, or split the task'
      : 'had no answer and no usable tool call';
  return { reason: 'loop_detected', message: `${repeats} of the model's replies ${problem}.` };
}
