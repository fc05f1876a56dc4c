import { setTimeout as sleep } from 'node:timers/promises';
import type { Heat } from './contender.ts';

/** Seldom, so that watching takes nothing from the work. The ledger keeps the time. */
const POLL_MS = 250;

/** Returns once `isOver`, or when the heat's patience runs out. */
export async function pollUntil(
  isOver: () => Promise<boolean>,
  { patienceMs, signal }: Pick<Heat, 'patienceMs' | 'signal'>,
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  while (!(await isOver()) && performance.now() < deadline) await sleep(POLL_MS, undefined, { signal });
}
