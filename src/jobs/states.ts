export const JOB_STATES = ['queued', 'running', 'succeeded', 'dead', 'cancelled', 'skipped'] as const;
export type JobState = (typeof JOB_STATES)[number];

export const BATCH_STATES = ['running', 'succeeded', 'incomplete', 'cancelled'] as const;

/** What a queued job can be waiting on. */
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
  'budget',
  'children',
  'paused',
] as const;
export type Wait = (typeof WAITS)[number];

/** Failures that another attempt might get past. */
const RETRYABLE = [
  'provider_error',
  'timeout',
  'runner_failed',
  'setup_failed',
  'verify_failed',
  'merge_conflict',
  'landing_failed',
] as const;

/** Failures that the same try would meet again. */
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

export const isRetryable = (reason: Reason): boolean => RETRYABLE.some((passing) => passing === reason);
