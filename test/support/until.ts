import { setTimeout as sleep } from 'node:timers/promises';

/** Polls `probe` until it returns a truthy value, and returns that value. */
export async function until(what, probe, seconds = 60, maxPauseMs = 100) {
  const deadline = performance.now() + seconds * 1000;
  for (let pause = 20; ; pause = Math.min(maxPauseMs, pause + maxPauseMs / 20)) {
    const found = await probe();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`Waited ${seconds} s for ${what}`);
    await sleep(pause);
  }
}
