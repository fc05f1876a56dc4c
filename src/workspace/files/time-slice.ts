import { setImmediate as nextIteration } from 'node:timers/promises';

/** How long all callers together may block each iteration of the event loop. */
const SLICE_MS = 5;

let sliceEnd = 0;
let nextSlice: Promise<void> | undefined;

/**
 * Runs a quick synchronous file system call, in this iteration of the event loop if it has time left, or else in a
 * later one. The asynchronous form of such a call spends several times as much CPU on reaching the thread pool.
 */
export async function inTimeSlice<T>(call: () => T): Promise<T> {
  while (performance.now() >= sliceEnd) await (nextSlice ??= startSlice());
  return call();
}

async function startSlice(): Promise<void> {
  await nextIteration();
  nextSlice = undefined;
  sliceEnd = performance.now() + SLICE_MS;
}
