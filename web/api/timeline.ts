import { useQuery } from '@tanstack/react-query';
import { daemonTime } from '../lib/clock.ts';
import { type RowSource, useBatchRowsQuery } from './batch-rows.ts';
import type { TimelineRow } from './types.ts';

const TIMELINE: RowSource<TimelineRow> = {
  route: 'timeline',
  limit: 500,
  maxPages: 100,
  // No event is emitted for a wait at the gate, or for the end of a timed wait.
  changesWithoutEvent: ({ state, wake_at }) =>
    state === 'running' || (wake_at !== null && Date.parse(wake_at) <= daemonTime()),
};
export const MAX_ROWS = TIMELINE.limit * TIMELINE.maxPages;
const POLL_MS = 2000;

export const useTimeline = (batchId: string, isRunning: boolean) =>
  useQuery({ ...useBatchRowsQuery(batchId, TIMELINE), refetchInterval: isRunning && POLL_MS });
