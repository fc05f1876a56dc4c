import type { Answer } from '../../jobs/answer.ts';
import type { Entry, Reminder, ReplyEntry } from '../../jobs/conversation/transcript.ts';
import type { RunnerContext } from '../runner.ts';
import { isOnlyThinking, isToolCallAsText } from './reply-text.ts';
import type { Thread } from './thread.ts';

/** Why a complete reply with no tool call is not a final answer. */
export type TextFault = 'empty' | 'only_thinking' | 'tool_call_as_text';

export function textFaultOf({ spec }: RunnerContext, thread: Thread, text: string): TextFault | undefined {
  if (!text.trim()) return 'empty';
  // A job that was stored before `changes` existed takes any text, as it did then.
  if (spec.changes === undefined) return undefined;
  if (isOnlyThinking(text)) return 'only_thinking';
  const tools = thread.conversation.tools.map(({ name }) => name);
  return isToolCallAsText(text, tools) ? 'tool_call_as_text' : undefined;
}

function finalText(context: RunnerContext, thread: Thread, reply: ReplyEntry): Answer | undefined {
  const { text, toolCalls } = thread.read(reply);
  const isFinal = reply.stop === 'complete' && toolCalls.length === 0 && !textFaultOf(context, thread, text);
  return isFinal ? { text } : undefined;
}

/** A note, such as a check's feedback, starts the work over: earlier answers and reminders no longer count. */
function entriesSinceNote({ entries }: Thread): Entry[] {
  return entries.slice(entries.findLastIndex((entry) => entry.type === 'input' && !entry.steps && !entry.reminder) + 1);
}

/** The answer that the conversation ends with, if any. It includes what earlier calls of answer tools have said. */
export function answerOf(context: RunnerContext, thread: Thread): Answer | undefined {
  const last = thread.entries.at(-1);
  const final = last?.type === 'reply' ? finalText(context, thread, last) : last?.type === 'input' && last.answer;
  if (!final) return undefined;
  const earlier = entriesSinceNote(thread).map((entry) => entry.type === 'input' && entry.answer);
  return Object.assign({}, ...earlier, final) as Answer;
}

export const remindersGiven = (thread: Thread): Reminder[] =>
  entriesSinceNote(thread).flatMap((entry) => (entry.type === 'input' && entry.reminder) || []);
