import { expect, test } from 'vitest';
import { LIMITS } from '../../src/jobs/limits.ts';
import { failed } from '../../src/jobs/outcome.ts';
import { nextStateAfter } from '../../src/jobs/transition.ts';

const next = (outcome, retryState = {}) =>
  nextStateAfter(
    { failed_attempts: 0, max_attempts: 3, backoff_seconds: 5, crashes: 0, isLandingRecorded: false, ...retryState },
    outcome,
    0,
  );

test('success and waiting spend nothing, even on the last attempt', () => {
  const result = { text: 'done', commit: null, files: [] };
  const wait = { on: 'quota', forMs: 1000 };
  expect(next({ kind: 'done', result }, { failed_attempts: 2 })).toEqual({ state: 'succeeded', result });
  expect(next({ kind: 'wait', wait }, { failed_attempts: 2 })).toEqual({ state: 'queued', wait });
});

test.each(['provider_error', 'timeout', 'runner_failed', 'setup_failed', 'verify_failed', 'merge_conflict'])(
  '%s backs off until the attempts are spent',
  (reason) => {
    const spent = { spends: 'attempt', error: { reason, message: 'why' } };
    expect([0, 1, 2].map((failed_attempts) => next(failed(reason, 'why'), { failed_attempts }))).toEqual([
      { ...spent, state: 'queued', wait: { on: 'backoff', forMs: 5000 } },
      { ...spent, state: 'queued', wait: { on: 'backoff', forMs: 10_000 } },
      { ...spent, state: 'dead' },
    ]);
  },
);

test.each([
  'budget_exceeded',
  'max_turns',
  'loop_detected',
  'blocked',
  'refused',
  'invalid_request',
  'context_overflow',
  'checkpoint_too_large',
])('%s is dead at once', (reason) =>
  expect(next(failed(reason, 'why'))).toMatchObject({ state: 'dead', error: { reason } }),
);

test('a crash spends no attempt, and the third in a row is a crash loop', () => {
  expect(next({ kind: 'crashed' }, { crashes: 1 })).toEqual({ state: 'queued', wait: { on: 'slot' }, spends: 'crash' });
  expect(next({ kind: 'crashed' }, { crashes: 2 })).toMatchObject({ state: 'dead', error: { reason: 'crash_loop' } });
});

test('a job whose commit may be on the branch is never dead', () => {
  const retryState = { isLandingRecorded: true, crashes: 9, failed_attempts: 9 };
  expect(next({ kind: 'crashed' }, retryState).state).toBe('queued');
  expect(next(failed('refused', 'why'), retryState).state).toBe('queued');
});

test('a long error keeps both of its ends', () => {
  const { message } = next(failed('verify_failed', `start${'😀'.repeat(50_000)}end`)).error;
  expect(message).toMatch(/^start.*end$/s);
  expect(message.length).toBeLessThan(LIMITS.errorLength + 100);
  expect(message.isWellFormed()).toBe(true);
});
