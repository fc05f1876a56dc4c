import { signal, useSignal } from './signal.ts';

const now = signal(Date.now());
/** A browser's clock may be minutes off, which would spoil every countdown. */
let skewMs = 0;
const tick = (): void => now.set(Date.now() + skewMs);
setInterval(tick, 1000);

export function setDaemonTime(time: string): void {
  skewMs = Date.parse(time) - Date.now();
  tick();
}

export const daemonTime = now.get;

/** It renders its component again at least once a second. */
export const useDaemonTime = (): number => useSignal(now);
