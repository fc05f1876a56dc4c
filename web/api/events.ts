import { createParser } from 'eventsource-parser';
import { signal } from '../lib/signal.ts';
import { chunksOf, request } from './http.ts';
import type { SluiceEvent } from './types.ts';

export type News = Pick<SluiceEvent, 'type' | 'job_id' | 'batch_id'>;

/** Anything may have happened. */
export const MISSED: News = { type: 'events.missed', job_id: null, batch_id: null };

export const news = signal(MISSED);
export const connection = signal<'connecting' | 'live' | 'lost'>('connecting');

const RETRY_MS = 1000;
/** The daemon sends a comment every 15 s, so a longer silence is a connection that died without a word. */
const SILENCE_MS = 40_000;

/** An event only says what to read again, so a new connection replays nothing: it reads everything again. */
async function listen(stop: AbortSignal): Promise<void> {
  const silence = new AbortController();
  const awaitSilence = () => setTimeout(() => silence.abort(), SILENCE_MS);
  let timer = awaitSilence();
  try {
    const response = await request('GET', '/v1/events', { signal: AbortSignal.any([stop, silence.signal]) });
    connection.set('live');
    news.set(MISSED);
    const parser = createParser({ onEvent: ({ data }) => news.set(JSON.parse(data) as SluiceEvent) });
    for await (const chunk of chunksOf(response)) {
      clearTimeout(timer);
      timer = awaitSilence();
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

/** Feeds `news` until it is told to stop. A hidden tab lets go, because all tabs share six connections to a host. */
export function followEvents(): () => void {
  let listening = new AbortController();
  const restart = (): void => {
    listening.abort();
    listening = new AbortController();
    if (!document.hidden) void keepListening(listening.signal);
  };
  restart();
  document.addEventListener('visibilitychange', restart);
  return () => {
    document.removeEventListener('visibilitychange', restart);
    listening.abort();
  };
}
