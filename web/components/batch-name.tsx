// A job has only its batch's id. These look up the name.
import './batch-name.css';
import { queryOptions, useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { batchPath, call } from '../api/http.ts';
import type { Batch, Page } from '../api/types.ts';
import { batchName } from '../lib/format.ts';

/** Names seldom change, so events about jobs do not refetch them. */
const TOPIC = 'batch names';
const STALE_MS = 10_000;

export const recentBatchesQuery = queryOptions({
  queryKey: [TOPIC],
  queryFn: async ({ signal }) => (await call<Page<Batch>>('GET', '/v1/batches?order=newest', { signal })).items,
  staleTime: STALE_MS,
});

/** Returns the id until the name is known. A batch is fetched alone only if it is not among the recent ones. */
export function useBatchName(id: string | undefined): string | undefined {
  const recent = useQuery({ ...recentBatchesQuery, enabled: id !== undefined }).data;
  const listed = recent?.find((batch) => batch.id === id);
  const fetched = useQuery({
    queryKey: [TOPIC, id],
    queryFn: ({ signal }) => call<Batch>('GET', batchPath(id ?? ''), { signal }),
    enabled: id !== undefined && recent !== undefined && !listed,
    staleTime: STALE_MS,
  }).data;
  const batch = listed ?? fetched;
  return batch ? batchName(batch) : id;
}

export function BatchLink({ id }: { id: string }) {
  const name = useBatchName(id);
  return (
    <Link className="batch-link" href={`/batches/${encodeURIComponent(id)}`} title={name}>
      {name}
    </Link>
  );
}
