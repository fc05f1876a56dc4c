const CAP_MS = 15 * 60_000;
const JITTER = 0.25;

/**
 * The delay after the `failures`th failure: `firstMs`, doubling up to a quarter of an hour. Jitter only adds, so a job
 * never comes back sooner than its owner asked. `chance` is a random number in [0, 1).
 */
export function backoffMs(firstMs: number, failures: number, chance: number): number {
  const plain = Math.min(firstMs * 2 ** Math.min(failures - 1, 40), Math.max(firstMs, CAP_MS));
  return Math.ceil(plain * (1 + JITTER * chance));
}
