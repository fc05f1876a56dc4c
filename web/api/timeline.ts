import { useQuery } from '@tanstack/react-query';
import { useEffect, useMemo } from 'react';
import { daemonTime } from '../lib/clock.ts';
import { MISSED, type News, news } from './events.ts';
import { batchPath } from './http.ts';
import { readPages } from './pages.ts';
import type { Page, TimelineRow } from './types.ts';

const PAGING = { limit: 500, maxPages: 100 };
export const MAX_ROWS = PAGING.limit * PAGING.maxPages;
const POLL_MS = 2000;

/** No event tells of a wait at the gate, or of the end of a timed wait. */
const changesUnheard = ({ state, wake_at }: TimelineRow): boolean =>
  state === 'running' || (wake_at !== null && Date.parse(wake_at) <= daemonTime());

/** Jobs run roughly in order, so however large a batch is, few of its pages change at a time. */
function createReader(batchId: string) {
  let known: Page<TimelineRow>[] = [];
  /** The jobs in the news since the last reading began. Undefined stands for all of them. */
  let moved: Set<string> | undefined;

  return {
    hear: ({ type, job_id, batch_id }: News): void => {
      if (type === MISSED.type) moved = undefined;
      else if (job_id && batch_id === batchId) moved?.add(job_id);
    },

    read: async ({ signal }: { signal: AbortSignal }): Promise<TimelineRow[]> => {
      const [pages, heard] = [known, moved];
      // Should this reading fail or be cut short, the next knows nothing, and so misses nothing.
      [known, moved] = [[], new Set()];
      const hasChanged = (row: TimelineRow): boolean => !heard || heard.has(row.id) || changesUnheard(row);
      known = await readPages(`${batchPath(batchId)}/timeline`, { ...PAGING, known: pages, hasChanged, signal });
      return known.flatMap(({ items }) => items);
    },
  };
}

export function useTimeline(batchId: string, isRunning: boolean) {
  const reader = useMemo(() => createReader(batchId), [batchId]);
  useEffect(() => news.subscribe(reader.hear), [reader]);
  return useQuery({
    queryKey: [batchId, 'timeline'],
    queryFn: reader.read,
    refetchInterval: isRunning && POLL_MS,
    structuralSharing: false,
  });
}
