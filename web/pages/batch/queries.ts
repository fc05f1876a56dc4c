import { queryOptions } from '@tanstack/react-query';
import type { Submission } from '../../../src/jobs/batch-update.ts';
import type { FailureGroup } from '../../../src/jobs/failures.ts';
import type { Hold } from '../../../src/jobs/holds.ts';
import type { PublishOptions } from '../../../src/jobs/publication.ts';
import { batchPath, call } from '../../api/http.ts';
import type { Batch } from '../../api/types.ts';

const HOLDS_POLL_MS = 4000;
/** No event tells of a new commit on the base, and looking for one runs git. */
const BASE_POLL_MS = 15_000;

const read = <Result>(id: string, route: string) =>
  queryOptions({
    queryKey: [id, route],
    queryFn: ({ signal }) => call<Result>('GET', `${batchPath(id)}/${route}`, { signal }),
  });

/** Grouping reads every dead job, so it is refetched less often when there are more. */
export const failuresQuery = ({ id, counts }: Batch) =>
  queryOptions({ ...read<{ items: FailureGroup[] }>(id, 'failures'), meta: { minIntervalMs: 500 + counts.dead } });

export const holdsQuery = (id: string) =>
  queryOptions({ ...read<{ items: Hold[] }>(id, 'holds'), refetchInterval: HOLDS_POLL_MS });

/** It is read once each time the editor opens, so that no text changes while it is being edited. */
export const submissionQuery = (id: string) =>
  queryOptions({ ...read<Submission>(id, 'submission'), staleTime: 'static', gcTime: 0 });

export const publishOptionsQuery = (id: string) => queryOptions({ ...read<PublishOptions>(id, 'publish'), gcTime: 0 });

export const baseStatusQuery = ({ id, sync }: Batch) =>
  queryOptions({
    queryKey: [id, 'base', sync?.base_commit],
    queryFn: async ({ signal }) =>
      (await call<Batch>('POST', `${batchPath(id)}/sync?dry_run=true`, { signal })).base_status ?? null,
    refetchInterval: BASE_POLL_MS,
    meta: { minIntervalMs: BASE_POLL_MS },
  });
