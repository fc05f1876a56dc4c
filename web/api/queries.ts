import { keepPreviousData, queryOptions } from '@tanstack/react-query';
import { setDaemonTime } from '../lib/clock.ts';
import { type Params, withParams } from '../lib/url.ts';
import { FLEET } from './cache.ts';
import { batchPath, call, jobPath, request, streamText } from './http.ts';
import { fetchPages } from './pagination.ts';
import type * as Api from './types.ts';

/** Polling covers changes that emit no event: a bucket refills, a worker leaves, the gate delays a call. */
const POLL_MS = 2000;
const PAGE_SIZE = 50;
const COSTLIEST_JOBS = 20;
const TRANSCRIPT = { limit: 25, maxPages: 400 };
export const MAX_DIFF_LENGTH = 2_000_000;

const read = <Result>(topic: string, path: string) =>
  queryOptions({ queryKey: [topic, path], queryFn: ({ signal }) => call<Result>('GET', path, { signal }) });

const list = <Result>(path: string, params: Params) =>
  queryOptions({
    ...read<Result>(FLEET, withParams(path, { limit: PAGE_SIZE, ...params })),
    refetchInterval: 2 * POLL_MS,
  });

export const overviewQuery = queryOptions({
  queryKey: [FLEET, 'overview'],
  async queryFn({ signal }) {
    const overview = await call<Api.Overview>('GET', '/v1/overview', { signal });
    setDaemonTime(overview.at);
    return overview;
  },
  refetchInterval: POLL_MS,
});

export const limitsQuery = queryOptions({ ...read<Api.LimitsView>(FLEET, '/v1/limits'), refetchInterval: POLL_MS });

export const historyQuery = (range: Api.RangeName) =>
  queryOptions({
    ...read<Api.UsageHistory>('history', `/v1/history?range=${range}`),
    refetchInterval: POLL_MS,
    placeholderData: keepPreviousData,
  });

export const batchesQuery = (params: Params) =>
  list<Api.Page<Api.Batch>>('/v1/batches', { order: 'newest', ...params });
export const jobsQuery = (params: Params) => list<Api.Page<Api.Job>>('/v1/jobs', params);
export const deadLettersQuery = (params: Params) => list<Api.DeadLetterList>('/v1/dead-letters', params);
export const schedulesQuery = (params: Params) => list<Api.Page<Api.Schedule>>('/v1/schedules', params);

export const batchQuery = (id: string) => read<Api.Batch>(id, batchPath(id));

/** A report reads every job, so it is refetched less often for a larger batch. */
export const reportQuery = (id: string, jobs: number) =>
  queryOptions({
    ...read<Api.Report>(id, `${batchPath(id)}/report?top=${COSTLIEST_JOBS}`),
    meta: { minIntervalMs: 1000 + jobs },
  });

export const jobQuery = (id: string) =>
  queryOptions({
    ...read<Api.Job>(id, jobPath(id)),
    refetchInterval: ({ state }) => state.data?.ended_at === null && POLL_MS,
  });

export const conversationQuery = (id: string) =>
  queryOptions({
    queryKey: [id, 'conversation'],
    queryFn({ client, queryKey, signal }) {
      const cached = client.getQueryData<Api.Page<Api.ReadableEntry>[]>(queryKey) ?? [];
      return fetchPages(`${jobPath(id)}/conversation`, { ...TRANSCRIPT, cached, signal });
    },
  });

export const diffQuery = (id: string) =>
  queryOptions({
    queryKey: [id, 'diff'],
    async queryFn({ signal }) {
      let patch = '';
      for await (const chunk of streamText(await request('GET', `${jobPath(id)}/diff`, { signal }))) {
        patch += chunk;
        if (patch.length > MAX_DIFF_LENGTH) return { patch: patch.slice(0, MAX_DIFF_LENGTH), isComplete: false };
      }
      return { patch, isComplete: true };
    },
    meta: { minIntervalMs: 2000 },
  });
