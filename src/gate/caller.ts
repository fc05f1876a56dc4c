import type { Conversation } from '../jobs/conversation.ts';
import type { Route } from '../jobs/routes.ts';
import type { ModelSettings } from '../jobs/settings.ts';
import type { Reason } from '../jobs/states.ts';
import type { Tokens } from '../jobs/usage.ts';
import type { Reply } from '../providers/types.ts';
import type { Claim } from '../store/jobs/queue.ts';

/** An attempt, as the gate sees it. */
export interface Caller extends Claim {
  priority: number;
  /** Its own provider and model, and then its fallbacks. */
  routes: [Route, ...Route[]];
  hasStarted(): boolean;
  /** Giving back its slot would then cost it a checkout and another `setup`. */
  holdsWorkspace(): boolean;
  /** Giving back its slot would cost it calls that are paid for, so it waits for the limits much longer. */
  hasUnsavedCalls?: boolean;
  /** Aborted when it should start nothing new. */
  stopping: AbortSignal;
  /** Aborted when even a call that is being paid for must be dropped. */
  dropped: AbortSignal;
  /** Runs the part of a call that counts against its timeout. */
  timed<Result>(work: () => Promise<Result>, isFree?: (result: Result) => boolean): Promise<Result>;
}

/** The last call of the same conversation. */
export interface PreviousCall {
  route: Route;
  tokens: Tokens;
  /** How many of the conversation's messages it sent. */
  messages: number;
  at: number;
}

export interface CompletionRequest {
  conversation: Conversation;
  maxOutputTokens: number;
  /** The cap is a default, so the gate may lower it to `USUAL_OUTPUT_TOKENS` to spare a budget or a limit. */
  hasHeadroom?: boolean;
  settings?: ModelSettings;
  previous?: PreviousCall;
}

export type CompletionResult =
  | { kind: 'reply'; reply: Reply; route: Route; tokens: Tokens }
  /** The provider will not take this conversation, though it might take a fresh one. */
  | { kind: 'rejected'; reason: Reason; message: string };

/** Lower goes first: by priority, and then a started job before a new one. lua/lib/move.lua ranks tickets the same way. */
export const rankOf = (caller: Caller): number => -2 * caller.priority + (caller.hasStarted() ? 0 : 1);
