// The dashboard's queries. Those that read many pages are in batch-rows.ts and job-search.ts.
import { keepPreviousData, queryOptions } from '@tanstack/react-query';
import { setDaemonTime } from '../lib/clock.ts';
import { type Params, withParams } from '../lib/url.ts';
import { FLEET } from './cache.ts';
import { batchPath, call, jobPath, request, streamText } from './http.ts';
import { fetchPages } from './pagination.ts';
import type * as Api from './types.ts';

/** Polling covers changes that emit no event: a bucket refills, a worker leaves, the gate delays a call. */
export const POLL_MS = 2000;
export const LIST_POLL_MS = 2 * POLL_MS;
/** A new commit on the base emits no event, and looking for one runs git. */
const BASE_POLL_MS = 15_000;
export const PAGE_SIZE = 50;
const COSTLIEST_JOBS = 20;
const TRANSCRIPT = { limit: 25, maxPages: 400 };
export const MAX_DIFF_LENGTH = 2_000_000;
export const RETRY_PATH = '/v1/dead-letters/retry';

/** For a dialog or an editor: fetched once each time it opens, so that nothing changes while the user decides. */
const ONCE = { staleTime: 'static', gcTime: 0 } as const;

const read = <Result>(topic: string, path: string) =>
  queryOptions({ queryKey: [topic, path], queryFn: ({ signal }) => call<Result>('GET', path, { signal }) });

const list = <Result>(path: string, params: Params) =>
  queryOptions({
    ...read<Result>(FLEET, withParams(path, { limit: PAGE_SIZE, ...params })),
    refetchInterval: LIST_POLL_MS,
  });

// The fleet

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

/** The daemon looks at every batch, so events refetch this less often than other queries. */
export const attentionQuery = queryOptions({
  ...read<{ items: Api.AttentionItem[] }>(FLEET, '/v1/attention'),
  refetchInterval: LIST_POLL_MS,
  meta: { minIntervalMs: 1000 },
});

export const receiversQuery = queryOptions({
  ...read<{ items: Api.ReceiverView[] }>(FLEET, '/v1/receivers'),
  refetchInterval: POLL_MS,
});

export const batchesQuery = (params: Params) =>
  list<Api.Page<Api.Batch>>('/v1/batches', { order: 'newest', ...params });
export const jobsQuery = (params: Params) => list<Api.Page<Api.Job>>('/v1/jobs', params);
export const deadLettersQuery = (params: Params) => list<Api.DeadLetterList>('/v1/dead-letters', params);
export const schedulesQuery = (params: Params) => list<Api.Page<Api.DescribedSchedule>>('/v1/schedules', params);

export const retryPreviewQuery = (selector: Api.Retry) =>
  queryOptions({
    queryKey: ['retry', selector],
    queryFn: async () =>
      (await call<{ preview: Api.RetryPreview }>('POST', `${RETRY_PATH}?dry_run=true`, { body: selector })).preview,
    ...ONCE,
  });

// Batch names. They seldom change, so they have a topic that events about jobs do not refetch.

const NAMES = { topic: 'batch names', staleTime: 10_000 };

export const recentBatchesQuery = queryOptions({
  queryKey: [NAMES.topic],
  queryFn: async ({ signal }) => (await call<Api.Page<Api.Batch>>('GET', '/v1/batches?order=newest', { signal })).items,
  staleTime: NAMES.staleTime,
});

export const batchNameQuery = (id: string) =>
  queryOptions({ ...read<Api.Batch>(NAMES.topic, batchPath(id)), staleTime: NAMES.staleTime });

// One batch

export const batchQuery = (id: string) => read<Api.Batch>(id, batchPath(id));

/** A report reads every job, so it is refetched less often for a larger batch. */
export const reportQuery = (id: string, jobs: number) =>
  queryOptions({
    ...read<Api.Report>(id, `${batchPath(id)}/report?top=${COSTLIEST_JOBS}`),
    meta: { minIntervalMs: 1000 + jobs },
  });

/** Grouping reads every dead job, so it is refetched less often when there are more. */
export const failuresQuery = ({ id, counts }: Api.Batch) =>
  queryOptions({
    ...read<{ items: Api.FailureGroup[] }>(id, `${batchPath(id)}/failures`),
    meta: { minIntervalMs: 500 + counts.dead },
  });

export const holdsQuery = (id: string) =>
  queryOptions({ ...read<{ items: Api.Hold[] }>(id, `${batchPath(id)}/holds`), refetchInterval: LIST_POLL_MS });

export const submissionQuery = (id: string) =>
  queryOptions({ ...read<Api.Submission>(id, `${batchPath(id)}/submission`), ...ONCE });

export const publishOptionsQuery = (id: string) =>
  queryOptions({ ...read<Api.PublishOptions>(id, `${batchPath(id)}/publish`), gcTime: 0 });

export const baseStatusQuery = ({ id, sync }: Api.Batch) =>
  queryOptions({
    queryKey: [id, 'base', sync?.base_commit],
    queryFn: async ({ signal }) =>
      (await call<Api.Batch>('POST', `${batchPath(id)}/sync?dry_run=true`, { signal })).base_status ?? null,
    refetchInterval: BASE_POLL_MS,
    meta: { minIntervalMs: BASE_POLL_MS },
  });

// One job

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

/** The digest is part of the key, so the cache never gives an earlier result for a row that has changed. */
const ofResult = <Query extends { queryKey: readonly string[] }>(query: Query, { digest }: Api.ReviewRow): Query => ({
  ...query,
  queryKey: [...query.queryKey, digest],
  staleTime: Infinity,
});

export const resultJobQuery = (row: Api.ReviewRow) => ofResult(jobQuery(row.id), row);
export const resultDiffQuery = (row: Api.ReviewRow) => ofResult(diffQuery(row.id), row);
