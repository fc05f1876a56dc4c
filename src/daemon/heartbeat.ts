import type { ChildProcess } from '../process/start.ts';

const INTERVAL_MS = 1000;
/**
 * This is well past the lease, so a worker that is killed has already lost its jobs. With fewer, a worker on an
 * overloaded machine could be killed while it still runs them.
 */
const MAX_MISSED = 15;
/** A worker sends no heartbeat until it has loaded its code. */
const MAX_MISSED_AT_START = 60;

/** Tells the supervisor that this process's event loop runs. It does not use Redis, so an outage does not stop it. */
export function sendHeartbeats(): void {
  if (process.send) setInterval(() => process.send?.('heartbeat', () => {}), INTERVAL_MS).unref();
}

/**
 * Calls `onFrozen` if the child stops sending messages. It counts this process's own timer ticks and reads no clock,
 * so a pause of both processes, as in a suspend, counts as one missed heartbeat however long it lasts.
 */
export function watchHeartbeats(child: ChildProcess, onFrozen: () => void): void {
  let ticksLeft = MAX_MISSED_AT_START;
  const timer = setInterval(() => {
    if (--ticksLeft === 0) onFrozen();
  }, INTERVAL_MS);
  child.on('message', () => (ticksLeft = MAX_MISSED));
  child.once('exit', () => clearInterval(timer));
}
