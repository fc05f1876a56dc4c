import { infiniteQueryOptions, useInfiniteQuery } from '@tanstack/react-query';
import { useEffect } from 'react';
import { type Params, withParams } from '../lib/url.ts';
import { FLEET } from './cache.ts';
import { call } from './http.ts';
import { LIST_POLL_MS, PAGE_SIZE } from './queries.ts';
import type { Job, Page } from './types.ts';

const jobPagesQuery = ({ cursor, ...params }: Params) =>
  infiniteQueryOptions({
    // A search may read every job, which is too much work to repeat after each event.
    queryKey: [params.q ? 'search' : FLEET, params, cursor],
    queryFn: ({ pageParam, signal }) =>
      call<Page<Job>>('GET', withParams('/v1/jobs', { ...params, ...pageParam }), { signal }),
    initialPageParam: { cursor, limit: PAGE_SIZE },
    getNextPageParam({ items, next_cursor }, _pages, { limit }) {
      if (!params.q || next_cursor === null || items.length === limit) return undefined;
      return { cursor: next_cursor, limit: limit - items.length };
    },
    select: ({ pages }) => ({ items: pages.flatMap(({ items }) => items), next: pages.at(-1)?.next_cursor ?? null }),
    // A list that took several requests is refetched that many times less often.
    refetchInterval: ({ state }) => LIST_POLL_MS * (state.data?.pages.length ?? 1),
  });

/**
 * Lists one page of jobs. One request searches only so many jobs, so a search goes on until the page is full or the
 * list ends. `hasNextPage` is true until then.
 */
export function useJobSearch(params: Params) {
  const query = useInfiniteQuery(jobPagesQuery(params));
  const { hasNextPage, isFetching, isError, fetchNextPage, data } = query;
  useEffect(() => {
    if (data && hasNextPage && !isFetching && !isError) void fetchNextPage({ cancelRefetch: false });
  }, [data, hasNextPage, isFetching, isError, fetchNextPage]);
  return query;
}
