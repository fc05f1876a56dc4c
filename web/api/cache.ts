import { type Query, QueryClient } from '@tanstack/react-query';
import { news } from './events.ts';
import { hasStatus } from './http.ts';

declare module '@tanstack/react-query' {
  interface Register {
    /** `restMs`: the least time between two readings of something that is costly to read. */
    queryMeta: { restMs?: number };
  }
}

/** A query's key starts with its topic: this, or the id of a job or a batch. */
export const FLEET = 'fleet';

/** However many events come, a query is read again at most this often. */
const BEAT_MS = 500;

export const createCache = (): QueryClient =>
  new QueryClient({
    defaultOptions: {
      // A daemon on this machine is there even when the browser believes that it is offline.
      queries: {
        networkMode: 'always',
        retry: (_count, error) => hasStatus(error, 503),
        retryDelay: 1000,
        gcTime: 60_000,
      },
      mutations: { networkMode: 'always' },
    },
  });

/** A reading that is under way may have begun before the event, so it does not count. */
const isReady = ({ state, meta }: Query): boolean =>
  state.fetchStatus === 'idle' &&
  Date.now() - Math.max(state.dataUpdatedAt, state.errorUpdatedAt) >= (meta?.restMs ?? 0);

/** Reads again whatever the news has touched, until it is told to stop. */
export function keepFresh(cache: QueryClient): () => void {
  const outdated = new Set<Query>();

  const unsubscribe = news.subscribe(({ job_id, batch_id }) => {
    const topics: unknown[] = [FLEET, job_id, batch_id];
    // News of no job in particular, such as a pause, can change any.
    for (const query of cache.getQueryCache().getAll())
      if (job_id === null || topics.includes(query.queryKey[0])) outdated.add(query);
  });

  const beat = setInterval(() => {
    for (const query of [...outdated].filter(isReady)) {
      outdated.delete(query);
      void cache.invalidateQueries({ queryKey: query.queryKey, exact: true });
    }
  }, BEAT_MS);

  return () => {
    unsubscribe();
    clearInterval(beat);
  };
}
