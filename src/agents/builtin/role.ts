import type { Answer } from '../../jobs/answer.ts';
import type { Reminder, StartEntry } from '../../jobs/conversation/transcript.ts';
import type { Tool } from '../tools/tool.ts';

/** What differs between the two users of the built-in loop: a job's author and its reviewer. */
export interface Role {
  start(): Promise<StartEntry>;
  /** The tools that can run. A conversation offers those that it began with. */
  tools: Tool[];
  /** Returns a reminder for each way in which an answer falls short. The loop sends each kind once. */
  remindersFor(answer: Answer, offered: string[]): Promise<{ kind: Reminder; text: string }[]>;
}
