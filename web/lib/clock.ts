import { signal, useSignal } from './signal.ts';

const now = signal(Date.now());
/** The daemon's clock minus the browser's, which may be minutes off and would make every countdown wrong. */
let skewMs = 0;
const tick = (): void => now.set(Date.now() + skewMs);
setInterval(tick, 1000);

export function setDaemonTime(time: string): void {
  skewMs = Date.parse(time) - Date.now();
  tick();
}

export const daemonTime = now.get;

/** Re-renders the calling component at least once a second. */
export const useDaemonTime = (): number => useSignal(now);
