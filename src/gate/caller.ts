import type { Conversation } from '../jobs/conversation/conversation.ts';
import type { ModelSettings } from '../jobs/fields/settings.ts';
import { rank } from '../jobs/rank.ts';
import type { Route } from '../jobs/routes.ts';
import type { Reason } from '../jobs/states.ts';
import type { Tokens } from '../jobs/usage.ts';
import type { Reply } from '../providers/types.ts';
import type { FencedJobId } from '../store/jobs/queue.ts';

/** An attempt, or one call of a client, as the gate sees it. */
export interface Caller extends FencedJobId {
  /** Set for a client. Its call has no job, so `id` only names the call, and `fence` is not used. */
  clientKey?: { id: string; name: string };
  priority: number;
  /** Set for a reviewer, whose calls are also billed apart. */
  isReviewer?: true;
  /** The job's own provider and model, followed by its fallbacks. */
  routes: [Route, ...Route[]];
  /** The last model of the job's `escalate`. What the job saves is measured against its prices. */
  baselineRoute?: Route;
  hasStarted(): boolean;
  /** Whether it has an open workspace. Snoozing would then cost another checkout and another `setup`. */
  holdsWorkspace(): boolean;
  /** Snoozing would lose calls that are paid for but not checkpointed, so the attempt waits much longer in its slot. */
  hasUnsavedCalls?: boolean;
  /** Set once its call has failed. Snoozing would forget those failures, so it goes first and waits in its slot too. */
  isRetrying?: boolean;
  /** Aborted when the attempt should start no new call. */
  stopSignal: AbortSignal;
  /** Aborted when calls in flight must be cancelled too, although they are being paid for. */
  abortSignal: AbortSignal;
  /** Runs `work` against the attempt's timeout. The time does not count if `isFree` is true of the result. */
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
  /** The provider rejected this conversation, but may accept a new one. */
  | { kind: 'rejected'; reason: Reason; message: string };

/** A retry goes before the other calls of its priority. Otherwise every waiting call would fail once before any failed twice. */
export const rankOf = (caller: Caller): number =>
  caller.isRetrying ? rank(caller.priority, true) - 0.5 : rank(caller.priority, caller.hasStarted());
