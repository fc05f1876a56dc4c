import { useQuery } from '@tanstack/react-query';
import { useEffect, useMemo } from 'react';
import { daemonTime } from '../lib/clock.ts';
import { type Change, changes, MISSED } from './events.ts';
import { batchPath } from './http.ts';
import { fetchPages } from './pagination.ts';
import { POLL_MS } from './queries.ts';
import type { Page, ReviewRow, TimelineRow } from './types.ts';

/** A route under a batch that has one row for each of its jobs. */
interface RowSource<Row> {
  route: string;
  limit: number;
  maxPages: number;
  changesWithoutEvent?: (row: Row) => boolean;
}

/** Refetches only the pages that changed. Jobs run roughly in order, so those are few even in a large batch. */
function createReader<Row extends { id: string }>(batchId: string, source: RowSource<Row>) {
  const { route, changesWithoutEvent = () => false, ...paging } = source;
  let cached: Page<Row>[] = [];
  /** The jobs that had an event since the last fetch began. Undefined means all jobs. */
  let changedIds: Set<string> | undefined;

  return {
    onChange: ({ type, job_id, batch_id }: Change): void => {
      if (type === MISSED.type) changedIds = undefined;
      else if (job_id && batch_id === batchId) changedIds?.add(job_id);
    },

    read: async ({ signal }: { signal: AbortSignal }): Promise<Row[]> => {
      const [pages, changed] = [cached, changedIds];
      // The cache is cleared first, so that the next fetch reads everything if this one fails or is aborted.
      [cached, changedIds] = [[], new Set()];
      const hasChanged = (row: Row): boolean => !changed || changed.has(row.id) || changesWithoutEvent(row);
      cached = await fetchPages(`${batchPath(batchId)}/${route}`, { ...paging, cached: pages, hasChanged, signal });
      return cached.flatMap(({ items }) => items);
    },
  };
}

/** Returns the options of a query for all of a source's rows. */
function useBatchRowsQuery<Row extends { id: string }>(batchId: string, source: RowSource<Row>) {
  const reader = useMemo(() => createReader(batchId, source), [batchId, source]);
  useEffect(() => changes.subscribe(reader.onChange), [reader]);
  return { queryKey: [batchId, source.route], queryFn: reader.read, structuralSharing: false };
}

const TIMELINE: RowSource<TimelineRow> = {
  route: 'timeline',
  limit: 500,
  maxPages: 100,
  // No event is emitted for a wait at the gate, or for the end of a timed wait.
  changesWithoutEvent: ({ state, wake_at }) =>
    state === 'running' || (wake_at !== null && Date.parse(wake_at) <= daemonTime()),
};
export const MAX_TIMELINE_ROWS = TIMELINE.limit * TIMELINE.maxPages;

export const useTimeline = (batchId: string, isRunning: boolean) =>
  useQuery({ ...useBatchRowsQuery(batchId, TIMELINE), refetchInterval: isRunning && POLL_MS });

const REVIEW: RowSource<ReviewRow> = { route: 'review', limit: 250, maxPages: 80 };
export const MAX_REVIEW_ROWS = REVIEW.limit * REVIEW.maxPages;

export const useReviewRows = (batchId: string) =>
  useQuery({ ...useBatchRowsQuery(batchId, REVIEW), meta: { minIntervalMs: 1000 } });
