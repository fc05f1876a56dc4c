import type { Reason, Wait } from '../jobs/states.ts';
import type { CallResult, FailureClass } from '../providers/types.ts';

export type FailurePolicy =
  /** Stop all calls to the provider, and probe it periodically. */
  | { action: 'park'; on: Wait }
  /** Send a harmless request. Park the provider if that is forbidden too, and otherwise fail only this job. */
  | { action: 'probe' }
  /** Retry later, without slowing any other call. */
  | { action: 'back_off' }
  /** Lower the model's request rate for all workers, and queue the call again. */
  | { action: 'slow_down'; cause: 'rate' | 'ramp' | 'overloaded' }
  /** Retry a few times. Then park the provider if a probe finds that it is down, and otherwise fail the attempt. */
  | { action: 'retry' }
  /** Retry with half the output cap. At the minimum cap, treat the conversation as too long. */
  | { action: 'lower_cap' }
  /** Let the agent summarise into a new conversation, and fail with this reason if it cannot. */
  | { action: 'new_conversation'; reason: Reason }
  | { action: 'fail'; reason: Reason };

/**
 * What the gate does about each class of failure. A 429, for example, is handled in three steps:
 * 1. providers/errors/rules.ts classifies the response, usually as `rate`, or as `quota` if a balance is spent.
 * 2. `MeteredModelClient` settles the call with this table's action. The settle script in Redis then slows the model
 *    down or parks the provider, for all workers.
 * 3. `RetryingCall` applies the action to the call itself: it queues again, fails over, or snoozes its job.
 *
 * The rate limit headers of any response go to lua/gate/observe-limits.lua. Under the user's own login, Claude Code
 * reports its limits itself: see agents/claude-code/account-errors.ts.
 */
export const RETRY_POLICY: Record<FailureClass, FailurePolicy> = {
  quota: { action: 'park', on: 'quota' },
  auth: { action: 'park', on: 'provider' },
  forbidden: { action: 'probe' },
  rate: { action: 'slow_down', cause: 'rate' },
  ramp: { action: 'slow_down', cause: 'ramp' },
  overloaded: { action: 'slow_down', cause: 'overloaded' },
  no_capacity: { action: 'back_off' },
  transient: { action: 'retry' },
  never_fits: { action: 'lower_cap' },
  output_cap: { action: 'lower_cap' },
  context: { action: 'new_conversation', reason: 'context_overflow' },
  too_large: { action: 'new_conversation', reason: 'context_overflow' },
  bad_history: { action: 'new_conversation', reason: 'invalid_request' },
  model: { action: 'fail', reason: 'invalid_request' },
  invalid: { action: 'fail', reason: 'invalid_request' },
  refused: { action: 'fail', reason: 'refused' },
};

/** Whether the provider only asked the call to wait. */
export const isBackpressure = (result: CallResult): boolean =>
  !result.ok && ['slow_down', 'back_off', 'park'].includes(RETRY_POLICY[result.failure.class].action);
