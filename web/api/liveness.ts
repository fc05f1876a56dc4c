import { signal } from '../lib/signal.ts';

/** The event stream is asked for a comment this often, so a healthy daemon is heard however slow a request is. */
export const KEEP_ALIVE_SECONDS = 1;
const MAX_SILENT_SECONDS = 5;

/** Whether the daemon has sent nothing at all for a while. A hung daemon keeps its connections, so none fails. */
export const isSilent = signal(false);

let silentSeconds = 0;

export function noteAnswer(): void {
  silentSeconds = 0;
  if (isSilent.get()) isSilent.set(false);
}

/**
 * Keeps `isSilent` up to date, and returns a function that stops. It counts ticks instead of reading the clock, so that
 * a busy tab or a sleeping laptop is not taken for a hung daemon. A hidden tab does not listen, so it does not count.
 */
export function watchForSilence(): () => void {
  const timer = setInterval(() => {
    if (!document.hidden && ++silentSeconds === MAX_SILENT_SECONDS) isSilent.set(true);
  }, 1000);
  return () => {
    clearInterval(timer);
    noteAnswer();
  };
}
