export const JOB_STATES = ['queued', 'running', 'succeeded', 'dead', 'cancelled', 'skipped'] as const;
export type JobState = (typeof JOB_STATES)[number];

/**
 * Lists every legal change of a job's state, with its cause. `new` is a job that has no state yet.
 * store/lua/lib/jobs/job-state.lua refuses any other change, and a test compares this with docs/internals/architecture.md.
 */
export const TRANSITIONS: Record<JobState | 'new', Partial<Record<JobState, string>>> = {
  new: { queued: 'accepted' },
  queued: {
    queued: 'its wait changed',
    running: 'claimed',
    succeeded: 'batch cancelled before rework',
    dead: 'reverted before rework',
    cancelled: 'cancelled',
    skipped: 'skipped',
  },
  running: {
    queued: 'must wait, lost its worker, or will be retried',
    succeeded: 'done, or batch cancelled during rework',
    dead: 'failed for good, or reverted during rework',
    cancelled: 'cancelled',
  },
  succeeded: {
    queued: 'sent back, or rework for final_verify',
    dead: 'reverted, or breaks final_verify',
  },
  dead: {
    queued: 'retried',
    dead: 'its landed commit is reverted or blamed',
    cancelled: 'dead letter dropped',
    skipped: 'skipped',
  },
  cancelled: {},
  skipped: {
    queued: 'an update lists it again',
    skipped: 'its landed commit is reverted or blamed',
  },
};

export const BATCH_STATES = ['running', 'succeeded', 'incomplete', 'cancelled'] as const;

/** A queued job waits on one of these. */
export const WAITS = [
  'slot',
  'dependency',
  'stage',
  'scope',
  'schedule',
  'backoff',
  'rate_limit',
  'quota',
  'provider',
  'repository',
  'budget',
  'children',
  'paused',
] as const;
export type Wait = (typeof WAITS)[number];

/** Another attempt might get past these failures. */
const RETRYABLE = [
  'provider_error',
  'timeout',
  'runner_failed',
  'setup_failed',
  'no_changes',
  'flagged',
  'invalid_output',
  'verify_failed',
  'review_rejected',
  'merge_conflict',
  'landing_failed',
] as const;

/** Another attempt would meet these failures again. */
const NON_RETRYABLE = [
  'crash_loop',
  'budget_exceeded',
  'max_turns',
  'loop_detected',
  'blocked',
  'refused',
  'invalid_request',
  'context_overflow',
  'scope_violation',
  'checkpoint_too_large',
  'reverted',
] as const;

export const REASONS = [...RETRYABLE, ...NON_RETRYABLE] as const;
export type Reason = (typeof REASONS)[number];

/** A stronger model might get past these failures, so they move a job along its `escalate`. */
const FAILURES_OF_WORK: Reason[] = [
  'no_changes',
  'flagged',
  'invalid_output',
  'verify_failed',
  'review_rejected',
  'timeout',
  'max_turns',
  'loop_detected',
  'blocked',
  'scope_violation',
];

export const isFailureOfWork = (reason: Reason): boolean => FAILURES_OF_WORK.includes(reason);

export const isRetryable = (reason: Reason): boolean => RETRYABLE.some((retryable) => retryable === reason);
