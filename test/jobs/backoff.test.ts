import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backoffMs } from '../../src/jobs/backoff.ts';
import { LIMITS } from '../../src/jobs/limits.ts';

const CAP_MS = 15 * 60_000;
const firstMs = fc.oneof(fc.nat(60_000), fc.nat(LIMITS.seconds * 1000));
const failures = fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 100_000 }));
const random = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
const SEEDED = { seed: 1, numRuns: 1000 };

test('the delay starts at the configured value, and doubles up to the cap', () => {
  fc.assert(
    fc.property(firstMs, failures, (first, count) => {
      expect(backoffMs(first, 1, 0)).toBe(first);
      expect(backoffMs(first, count + 1, 0)).toBe(Math.min(2 * backoffMs(first, count, 0), Math.max(first, CAP_MS)));
    }),
    SEEDED,
  );
});

test('jitter gives whole milliseconds, and only adds, up to a quarter', () => {
  fc.assert(
    fc.property(firstMs, failures, random, (first, count, jitter) => {
      const [base, jittered] = [backoffMs(first, count, 0), backoffMs(first, count, jitter)];
      expect(Number.isSafeInteger(jittered)).toBe(true);
      expect(jittered).toBeGreaterThanOrEqual(base);
      expect(jittered).toBeLessThanOrEqual(Math.ceil(base * 1.25));
    }),
    SEEDED,
  );
  expect(backoffMs(1000, 1, 0.5)).toBe(1125);
});
