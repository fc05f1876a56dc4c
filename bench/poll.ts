import { setTimeout as sleep } from 'node:timers/promises';

/** Seldom, so that watching takes nothing from the work. The ledger keeps the time. */
const POLL_MS = 250;

/** Returns once `isOver`, or when patience runs out. */
export async function pollUntil(
  isOver: () => Promise<boolean>,
  { patienceMs, signal }: { patienceMs: number; signal: AbortSignal },
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  while (!(await isOver()) && performance.now() < deadline) await sleep(POLL_MS, undefined, { signal });
}
