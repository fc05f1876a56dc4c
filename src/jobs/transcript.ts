import type { Api, Conversation, Message, StopReason } from './conversation.ts';
import type { Tokens } from './usage.ts';

/** Opens a conversation: the job's first, or a fresh one that carries a summary of the last. */
export interface StartEntry extends Conversation {
  type: 'start';
  api: Api;
}

export interface ReplyEntry {
  type: 'reply';
  messages: Message[];
  stop: StopReason;
  provider: string;
  model: string;
  usage: Tokens;
  /** Set if it belongs to a subagent that an agent CLI started by itself. */
  subagent?: string;
}

/** Tool results, or words from Sluice or the user. */
export interface InputEntry {
  type: 'input';
  messages: Message[];
  /** For loop detection: a digest of each call with its result. */
  steps?: string[];
  files_changed?: boolean;
  /** After a tool that can write: whether a change outside the job's scope was undone. */
  strayed?: boolean;
  subagent?: string;
}

/** A transcript is a list of these, and is only ever appended to. `messages` are in the provider's own format. */
export type Entry = StartEntry | ReplyEntry | InputEntry;
