const CAP_MS = 15 * 60_000;
const JITTER = 0.25;

/**
 * Returns the delay after the `failures`th failure: `firstMs`, doubling up to 15 minutes. Jitter only adds, so a job is
 * never retried sooner than `backoff_seconds`. `random` is a number in [0, 1).
 */
export function backoffMs(firstMs: number, failures: number, random: number): number {
  const base = Math.min(firstMs * 2 ** Math.min(failures - 1, 40), Math.max(firstMs, CAP_MS));
  return Math.ceil(base * (1 + JITTER * random));
}
