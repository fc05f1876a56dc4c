import { setTimeout as sleep } from 'node:timers/promises';

/** Long, so that polling does not slow the work. Timings come from the simulator's ledger, not from polls. */
const POLL_MS = 250;

/** Returns when `isOver` is true, or after `timeoutMs`. */
export async function pollUntil(
  isOver: () => Promise<boolean>,
  { timeoutMs, signal }: { timeoutMs: number; signal: AbortSignal },
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  while (!(await isOver()) && performance.now() < deadline) await sleep(POLL_MS, undefined, { signal });
}
