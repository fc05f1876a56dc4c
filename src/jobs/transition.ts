import { backoffMs } from './backoff.ts';
import type { JobError, JobResult } from './job.ts';
import { LIMITS } from './limits.ts';
import type { Outcome, Waiting } from './outcome.ts';
import { isRetryable } from './states.ts';
import { truncate } from './text.ts';

export const MAX_CRASHES = 3;

/** What a job has been through, and how much more it is allowed. */
export interface RetryState {
  failed_attempts: number;
  max_attempts: number;
  backoff_seconds: number;
  /** Deaths of its worker since its last checkpoint. */
  crashes: number;
  /** Its commit is on the branch, or anyone may now push it there. It must not be called dead. */
  committed: boolean;
}

export interface Transition {
  state: 'queued' | 'succeeded' | 'dead';
  wait?: Waiting;
  /** The counter that goes up, if any. */
  spends?: 'attempt' | 'crash';
  error?: Omit<JobError, 'at'>;
  result?: JobResult;
}

/** The one place that decides what follows an attempt. `chance` is a random number in [0, 1), for jitter. */
export function transition(
  job: RetryState,
  outcome: Exclude<Outcome, { kind: 'revoked' }>,
  chance: number,
): Transition {
  switch (outcome.kind) {
    case 'done':
      return { state: 'succeeded', result: outcome.result };

    case 'wait':
      return { state: 'queued', wait: outcome.wait };

    case 'crashed': {
      if (job.committed || job.crashes + 1 < MAX_CRASHES)
        return { state: 'queued', wait: { on: 'slot' }, spends: 'crash' };
      const message = `Its worker died ${MAX_CRASHES} times with no progress between. Look for a command that exhausts memory.`;
      return { state: 'dead', spends: 'crash', error: { reason: 'crash_loop', message } };
    }

    case 'failed': {
      const error = { reason: outcome.reason, message: truncate(outcome.message, LIMITS.errorLength) };
      const failures = job.failed_attempts + 1;
      const goesOn = job.committed || (isRetryable(outcome.reason) && failures < job.max_attempts);
      if (!goesOn) return { state: 'dead', spends: 'attempt', error };
      const forMs = backoffMs(job.backoff_seconds * 1000, failures, chance);
      return { state: 'queued', wait: { on: 'backoff', forMs }, spends: 'attempt', error };
    }
  }
}
