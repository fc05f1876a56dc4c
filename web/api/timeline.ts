import { useQuery } from '@tanstack/react-query';
import { useEffect, useMemo } from 'react';
import { daemonTime } from '../lib/clock.ts';
import { type Change, changes, MISSED } from './events.ts';
import { batchPath } from './http.ts';
import { fetchPages } from './pagination.ts';
import type { Page, TimelineRow } from './types.ts';

const PAGING = { limit: 500, maxPages: 100 };
export const MAX_ROWS = PAGING.limit * PAGING.maxPages;
const POLL_MS = 2000;

/** No event is emitted for a wait at the gate, or for the end of a timed wait. */
const changesWithoutEvent = ({ state, wake_at }: TimelineRow): boolean =>
  state === 'running' || (wake_at !== null && Date.parse(wake_at) <= daemonTime());

/** Refetches only the pages that changed. Jobs run roughly in order, so those are few even in a large batch. */
function createReader(batchId: string) {
  let cached: Page<TimelineRow>[] = [];
  /** The jobs that had an event since the last fetch began. Undefined means all jobs. */
  let changedIds: Set<string> | undefined;

  return {
    onChange: ({ type, job_id, batch_id }: Change): void => {
      if (type === MISSED.type) changedIds = undefined;
      else if (job_id && batch_id === batchId) changedIds?.add(job_id);
    },

    read: async ({ signal }: { signal: AbortSignal }): Promise<TimelineRow[]> => {
      const [pages, changed] = [cached, changedIds];
      // The cache is cleared first, so that the next fetch reads everything if this one fails or is aborted.
      [cached, changedIds] = [[], new Set()];
      const hasChanged = (row: TimelineRow): boolean => !changed || changed.has(row.id) || changesWithoutEvent(row);
      cached = await fetchPages(`${batchPath(batchId)}/timeline`, { ...PAGING, cached: pages, hasChanged, signal });
      return cached.flatMap(({ items }) => items);
    },
  };
}

export function useTimeline(batchId: string, isRunning: boolean) {
  const reader = useMemo(() => createReader(batchId), [batchId]);
  useEffect(() => changes.subscribe(reader.onChange), [reader]);
  return useQuery({
    queryKey: [batchId, 'timeline'],
    queryFn: reader.read,
    refetchInterval: isRunning && POLL_MS,
    structuralSharing: false,
  });
}
