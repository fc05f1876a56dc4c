import type { Reason, Wait } from '../jobs/states.ts';
import type { FailureClass } from '../providers/types.ts';

export type Reaction =
  /** Stop all calls to the provider, and probe it now and then. */
  | { do: 'park'; on: Wait }
  /** Send a harmless request. Park if that is refused too, and otherwise fail only this job. */
  | { do: 'probe' }
  /** Try again later, and hold up no other call. */
  | { do: 'back_off' }
  /** Slow the whole fleet, and queue the call again. */
  | { do: 'slow_down'; cause: 'rate' | 'ramp' | 'overloaded' }
  /** Try a few more times, and then fail the attempt. */
  | { do: 'retry' }
  /** Ask for less output, and then treat the conversation as too long. */
  | { do: 'shrink' }
  /** Let the agent try a fresh conversation, and fail for this reason if it cannot. */
  | { do: 'start_afresh'; reason: Reason }
  | { do: 'fail'; reason: Reason };

/** What the gate does about each class of failure. providers/error-rules.ts says which signals belong to which. */
export const REACTIONS: Record<FailureClass, Reaction> = {
  quota: { do: 'park', on: 'quota' },
  auth: { do: 'park', on: 'provider' },
  forbidden: { do: 'probe' },
  rate: { do: 'slow_down', cause: 'rate' },
  ramp: { do: 'slow_down', cause: 'ramp' },
  overloaded: { do: 'slow_down', cause: 'overloaded' },
  no_capacity: { do: 'back_off' },
  transient: { do: 'retry' },
  never_fits: { do: 'shrink' },
  output_cap: { do: 'shrink' },
  context: { do: 'start_afresh', reason: 'context_overflow' },
  too_large: { do: 'start_afresh', reason: 'context_overflow' },
  bad_history: { do: 'start_afresh', reason: 'invalid_request' },
  model: { do: 'fail', reason: 'invalid_request' },
  invalid: { do: 'fail', reason: 'invalid_request' },
  refused: { do: 'fail', reason: 'refused' },
};
