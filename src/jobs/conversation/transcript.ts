import type { Answer } from '../answer.ts';
import type { Tokens } from '../usage.ts';
import type { Api, Conversation, Message, StopReason } from './conversation.ts';

/** The `subagent` of the entries of a job's reviewer. */
export const REVIEWER = 'reviewer';

/** What a model was reminded of, because its answer fell short. */
export type Reminder = 'question' | 'no_changes' | 'no_result';

interface Speaker {
  /** Set if the entry is the reviewer's, or belongs to a subagent that an agent CLI started by itself. */
  subagent?: string;
  /** The wire format of a reviewer's entry. Other entries have the format of their conversation's `start`. */
  api?: Api;
}

/** Starts a conversation: the job's first, or a new one that begins with a summary of the previous one. */
export interface StartEntry extends Conversation, Speaker {
  type: 'start';
  api: Api;
}

export interface ReplyEntry extends Speaker {
  type: 'reply';
  messages: Message[];
  stop: StopReason;
  provider: string;
  model: string;
  usage: Tokens;
}

/** Tool results, or a message from Sluice or the user. */
export interface InputEntry extends Speaker {
  type: 'input';
  messages: Message[];
  /** For loop detection: a digest of each call with its result. */
  steps?: string[];
  files_changed?: boolean;
  /** Set after a tool that can write: whether a scope violation was undone. The name is stored and public. */
  strayed?: boolean;
  /** Set if one of the turn's tools ended the run. */
  answer?: Answer;
  reminder?: Reminder;
}

/** A transcript is an append-only list of entries. `messages` are in the provider's own format. */
export type Entry = StartEntry | ReplyEntry | InputEntry;
