import { createParser } from 'eventsource-parser';
import { signal } from '../lib/signal.ts';
import { request, streamText } from './http.ts';
import { KEEP_ALIVE_SECONDS, watchForSilence } from './liveness.ts';
import type { SluiceEvent } from './types.ts';

export type Change = Pick<SluiceEvent, 'type' | 'job_id' | 'batch_id'>;

/** Emitted on each connection, because any number of events may have been missed. */
export const MISSED: Change = { type: 'events.missed', job_id: null, batch_id: null };

export const changes = signal(MISSED);
export const connection = signal<'connecting' | 'live' | 'lost'>('connecting');

const RETRY_MS = 1000;
const PATH = `/v1/events?keep_alive_seconds=${KEEP_ALIVE_SECONDS}`;
/** A stream that is silent for this long is replaced, in case only its connection is dead. */
const IDLE_TIMEOUT_MS = 10_000;

/** Events only trigger refetches, so a new connection refetches everything instead of replaying them. */
async function listen(stop: AbortSignal): Promise<void> {
  const idle = new AbortController();
  const startIdleTimer = () => setTimeout(() => idle.abort(), IDLE_TIMEOUT_MS);
  let timer = startIdleTimer();
  try {
    const response = await request('GET', PATH, { signal: AbortSignal.any([stop, idle.signal]) });
    connection.set('live');
    changes.set(MISSED);
    const parser = createParser({ onEvent: ({ data }) => changes.set(JSON.parse(data) as SluiceEvent) });
    for await (const chunk of streamText(response)) {
      clearTimeout(timer);
      timer = startIdleTimer();
      parser.feed(chunk);
    }
  } finally {
    clearTimeout(timer);
  }
}

async function keepListening(stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    await listen(stop).catch(() => {});
    if (stop.aborted) return;
    connection.set('lost');
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * Publishes the daemon's events to `changes`, and returns a function that stops. A hidden tab disconnects, because all
 * tabs share six connections to a host.
 */
export function followEvents(): () => void {
  let listening = new AbortController();
  const restart = (): void => {
    listening.abort();
    listening = new AbortController();
    if (!document.hidden) void keepListening(listening.signal);
  };
  restart();
  const stopWatching = watchForSilence();
  document.addEventListener('visibilitychange', restart);
  return () => {
    document.removeEventListener('visibilitychange', restart);
    listening.abort();
    stopWatching();
  };
}
