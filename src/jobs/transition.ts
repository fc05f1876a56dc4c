import { backoffMs } from './backoff.ts';
import { truncateError } from './error-line.ts';
import type { JobError, JobResult } from './job.ts';
import { LIMITS } from './limits.ts';
import type { Outcome, Waiting } from './outcome.ts';
import { isFailureOfWork, isRetryable } from './states.ts';

export const MAX_CRASHES = 3;

/** Holds the counters and limits that decide whether a job is retried. */
export interface RetryState {
  failed_attempts: number;
  max_attempts: number;
  backoff_seconds: number;
  /** Counts the deaths of the job's worker since its last checkpoint. */
  crashes: number;
  /** The job's `escalate` has an entry left. */
  canEscalate?: boolean;
  /** The job's commit is on the branch, or any process may now push it there, so the job must not die. */
  isLandingRecorded: boolean;
}

export interface Transition {
  state: 'queued' | 'succeeded' | 'dead';
  wait?: Waiting;
  /** Names the counter that goes up, if any. */
  spends?: 'attempt' | 'crash';
  /** The next attempt uses the next entry of `escalate`. */
  escalates?: true;
  error?: Omit<JobError, 'at'>;
  result?: JobResult;
}

/** Returns whether a job may run again after its current attempt fails. */
export const hasAttemptsLeft = (job: Pick<RetryState, 'failed_attempts' | 'max_attempts'>): boolean =>
  job.failed_attempts + 1 < job.max_attempts;

/**
 * Decides a job's next state from the outcome of its attempt. `random` is in [0, 1), for jitter. `TRANSITIONS` in
 * states.ts also lists the changes that have other causes.
 */
export function nextStateAfter(
  job: RetryState,
  outcome: Exclude<Outcome, { kind: 'revoked' }>,
  random: number,
): Transition {
  switch (outcome.kind) {
    case 'done':
      return { state: 'succeeded', result: outcome.result };

    case 'wait':
      return { state: 'queued', wait: outcome.wait };

    case 'crashed': {
      if (job.isLandingRecorded || job.crashes + 1 < MAX_CRASHES)
        return { state: 'queued', wait: { on: 'slot' }, spends: 'crash' };
      const message = `A worker died while running this job ${MAX_CRASHES} times, with no checkpoint in between. Look for a command that exhausts memory.`;
      return { state: 'dead', spends: 'crash', error: { reason: 'crash_loop', message } };
    }

    case 'failed': {
      const error = { reason: outcome.reason, message: truncateError(outcome.message, LIMITS.errorLength) };
      const escalates = (job.canEscalate && (outcome.isFailureOfWork ?? isFailureOfWork(outcome.reason))) || undefined;
      const isRetried = job.isLandingRecorded || ((escalates || isRetryable(outcome.reason)) && hasAttemptsLeft(job));
      if (!isRetried) return { state: 'dead', spends: 'attempt', error };
      const forMs = backoffMs(job.backoff_seconds * 1000, job.failed_attempts + 1, random);
      return { state: 'queued', wait: { on: 'backoff', forMs }, spends: 'attempt', escalates, error };
    }
  }
}
