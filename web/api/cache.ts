import { type Query, QueryClient } from '@tanstack/react-query';
import { changes } from './events.ts';
import { hasStatus } from './http.ts';

declare module '@tanstack/react-query' {
  interface Register {
    /** `minIntervalMs`: the minimum time between two fetches of an expensive query. */
    queryMeta: { minIntervalMs?: number };
  }
}

/** A query key starts with its topic: `FLEET`, a job id or a batch id. */
export const FLEET = 'fleet';

/** However many events arrive, a query is refetched at most this often. */
const REFETCH_INTERVAL_MS = 500;

export const createCache = (): QueryClient =>
  new QueryClient({
    defaultOptions: {
      // A local daemon is reachable even when the browser reports that it is offline.
      queries: {
        networkMode: 'always',
        retry: (_count, error) => hasStatus(error, 503),
        retryDelay: 1000,
        gcTime: 60_000,
      },
      mutations: { networkMode: 'always' },
    },
  });

/** A fetch in progress may have started before the event, so the query stays stale until that fetch ends. */
const isReady = ({ state, meta }: Query): boolean =>
  state.fetchStatus === 'idle' &&
  Date.now() - Math.max(state.dataUpdatedAt, state.errorUpdatedAt) >= (meta?.minIntervalMs ?? 0);

/** Refetches the queries that each event affects. Returns a function that stops this. */
export function refetchOnEvents(cache: QueryClient): () => void {
  const stale = new Set<Query>();

  const unsubscribe = changes.subscribe(({ job_id, batch_id }) => {
    const topics: unknown[] = [FLEET, job_id, batch_id];
    // An event without a job, such as a pause, can affect any query.
    for (const query of cache.getQueryCache().getAll())
      if (job_id === null || topics.includes(query.queryKey[0])) stale.add(query);
  });

  const timer = setInterval(() => {
    for (const query of [...stale].filter(isReady)) {
      stale.delete(query);
      void cache.invalidateQueries({ queryKey: query.queryKey, exact: true });
    }
  }, REFETCH_INTERVAL_MS);

  return () => {
    unsubscribe();
    clearInterval(timer);
  };
}
