import type { Api, Conversation, Message, StopReason } from './conversation.ts';
import type { Tokens } from './usage.ts';

/** Starts a conversation: the job's first, or a new one that begins with a summary of the previous one. */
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
  /** Set if the entry belongs to a subagent that an agent CLI started by itself. */
  subagent?: string;
}

/** Tool results, or a message from Sluice or the user. */
export interface InputEntry {
  type: 'input';
  messages: Message[];
  /** For loop detection: a digest of each call with its result. */
  steps?: string[];
  files_changed?: boolean;
  /** Set after a tool that can write: whether a scope violation was undone. The name is stored and public. */
  strayed?: boolean;
  subagent?: string;
}

/** A transcript is an append-only list of entries. `messages` are in the provider's own format. */
export type Entry = StartEntry | ReplyEntry | InputEntry;
